#include "merge/render/vocabulary.hpp"

namespace mpitap::render {

Vocabulary::Vocabulary(const Job& job, Escape escape)
    : job_(&job),
      first_comm_(first_site + static_cast<Word>(job.sites.size())),
      first_name_(first_comm_ + static_cast<Word>(job.comms.size())) {
    const auto add = [&](std::string_view text) { words_.push_back(escape(text)); };
    for (const std::string_view special : {"any", "none", "unknown"}) {
        add(special);
    }
    for (const CallInfo& call : roles::catalogue) {
        add(call.name);
    }
    for (Word number = 0; number < byte_values; ++number) {
        add(name_of(static_cast<Op>(number)));
    }
    for (Word number = 0; number < byte_values; ++number) {
        add(name_of(static_cast<Failure>(number)));
    }
    for (const Site& site : job.sites) {
        add(site.location);
    }
    for (const Comm& comm : job.comms) {
        add(comm.name);
    }
    for (const std::string& name : job.names) {
        add(name);
    }
}

}  // namespace mpitap::render
