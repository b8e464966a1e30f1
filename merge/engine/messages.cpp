#include "merge/engine/messages.hpp"

#include "core/storage/archive.hpp"

BOOST_CLASS_IMPLEMENTATION(mpitap::discover::Block, boost::serialization::primitive_type)
BOOST_CLASS_IMPLEMENTATION(mpitap::engine::BadBlock, boost::serialization::primitive_type)
BOOST_CLASS_IMPLEMENTATION(mpitap::engine::LocalComm, boost::serialization::primitive_type)
BOOST_CLASS_IMPLEMENTATION(mpitap::engine::LatestTime, boost::serialization::primitive_type)
BOOST_CLASS_IMPLEMENTATION(mpitap::engine::Sizes, boost::serialization::primitive_type)

// Boost looks for these in the namespace of the type.
namespace mpitap::clocks {

template <typename Archive>
void serialize(Archive& archive, Conversion& conversion, unsigned /*version*/) {
    conversion.each_field([&](auto&... values) { storage::archive::fields(archive, values...); });
}

}  // namespace mpitap::clocks

namespace mpitap::engine {

using storage::archive::fields;

template <typename Archive>
void serialize(Archive& archive, Source& source, unsigned /*version*/) {
    fields(archive, source.rank, source.thread, source.blocks);
}

template <typename Archive>
void serialize(Archive& archive, Translation& translation, unsigned /*version*/) {
    fields(archive, translation.host, translation.sites, translation.comms, translation.names);
}

template <typename Archive>
void serialize(Archive& archive, MergeWork& work, unsigned /*version*/) {
    Plan& plan = work.plan;
    fields(archive, plan.files, plan.sources, plan.translations, plan.groups, plan.conversions,
           work.sizes, work.run_files[0], work.run_files[1], work.output, work.output_offset);
}

template <typename Archive>
void serialize(Archive& archive, SliceReport& report, unsigned /*version*/) {
    fields(archive, report.chunks, report.notes.latest_times, report.notes.bad_blocks);
}

namespace {

template <typename Value>
std::string saved(const Value& value) {
    std::string bytes;
    storage::archive::save(value, bytes);
    return bytes;
}

template <typename Value>
Value loaded(std::string_view bytes) {
    Value value;
    storage::archive::load(bytes, value);
    return value;
}

}  // namespace

std::string to_message(const MergeWork& work) { return saved(work); }
MergeWork work_from(std::string_view message) { return loaded<MergeWork>(message); }

std::string to_message(const SliceReport& report) { return saved(report); }
SliceReport report_from(std::string_view message) { return loaded<SliceReport>(message); }

}  // namespace mpitap::engine
