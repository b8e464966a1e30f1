#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/job.hpp"

namespace mpitap::render {

/// Every string that an event can show, numbered, and escaped once instead of once per event.
class Vocabulary {
public:
    using Word = std::uint32_t;
    using Escape = std::string (*)(std::string_view);

    Vocabulary(const Job& job, Escape escape);

    static Word of(Call call) { return first_call + static_cast<Word>(call); }
    static Word of(Op op) { return first_op + static_cast<Word>(op); }
    static Word of(Failure failure) { return first_failure + static_cast<Word>(failure); }
    /// For a peer or tag that is negative.
    static Word of_special(std::int32_t value) {
        return value == any ? 0 : value == proc_null ? 1 : unknown;
    }
    static Word of_site(std::uint32_t site) { return first_site + site; }
    [[nodiscard]] Word of_comm(std::uint32_t comm) const { return first_comm_ + comm; }
    [[nodiscard]] Word of_name(std::int32_t name) const {
        return name < 0 ? unknown : first_name_ + static_cast<Word>(name);
    }

    std::string_view operator[](Word word) const { return words_[word]; }
    [[nodiscard]] Word size() const { return static_cast<Word>(words_.size()); }
    [[nodiscard]] const Job& job() const { return *job_; }

private:
    static constexpr Word byte_values = 256;
    static constexpr Word unknown = 2;
    static constexpr Word first_call = unknown + 1;
    static constexpr Word first_op = first_call + call_count;
    static constexpr Word first_failure = first_op + byte_values;
    static constexpr Word first_site = first_failure + byte_values;

    const Job* job_;
    Word first_comm_;
    Word first_name_;
    std::vector<std::string> words_;
};

}  // namespace mpitap::render
