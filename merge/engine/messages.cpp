#include "merge/engine/messages.hpp"

#include "core/storage/archive.hpp"

BOOST_CLASS_IMPLEMENTATION(mpitap::Block, boost::serialization::primitive_type)
BOOST_CLASS_IMPLEMENTATION(mpitap::BadBlock, boost::serialization::primitive_type)
BOOST_CLASS_IMPLEMENTATION(mpitap::LocalComm, boost::serialization::primitive_type)
BOOST_CLASS_IMPLEMENTATION(mpitap::Sighting, boost::serialization::primitive_type)
BOOST_CLASS_IMPLEMENTATION(mpitap::Sizes, boost::serialization::primitive_type)

namespace mpitap {

using archive::fields;

template <typename Archive>
void serialize(Archive& archive, Source& source, unsigned /*version*/) {
    fields(archive, source.rank, source.thread, source.blocks);
}

template <typename Archive>
void serialize(Archive& archive, Translation& translation, unsigned /*version*/) {
    fields(archive, translation.host, translation.sites, translation.comms, translation.names);
}

template <typename Archive>
void serialize(Archive& archive, Conversion& conversion, unsigned /*version*/) {
    conversion.each_field([&](auto&... values) { fields(archive, values...); });
}

template <typename Archive>
void serialize(Archive& archive, MergeWork& work, unsigned /*version*/) {
    Plan& plan = work.plan;
    fields(archive, plan.files, plan.sources, plan.translations, plan.groups, plan.conversions,
           work.sizes, work.run_files[0], work.run_files[1], work.output, work.output_offset);
}

template <typename Archive>
void serialize(Archive& archive, SliceReport& report, unsigned /*version*/) {
    fields(archive, report.chunks, report.findings.sightings, report.findings.bad_blocks);
}

namespace {

template <typename Value>
std::string saved(const Value& value) {
    std::string bytes;
    archive::save(value, bytes);
    return bytes;
}

template <typename Value>
Value loaded(std::string_view bytes) {
    Value value;
    archive::load(bytes, value);
    return value;
}

}  // namespace

std::string to_message(const MergeWork& work) { return saved(work); }
MergeWork work_from(std::string_view message) { return loaded<MergeWork>(message); }

std::string to_message(const SliceReport& report) { return saved(report); }
SliceReport report_from(std::string_view message) { return loaded<SliceReport>(message); }

}  // namespace mpitap
