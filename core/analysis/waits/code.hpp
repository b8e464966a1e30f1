// What a thread is doing at some moment: a call, or the stretch of code between two.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <string>
#include <vector>

#include "core/support/hash.hpp"
#include "core/timeline/region_stacks.hpp"

namespace mpitap::waits {

enum class Activity : std::uint16_t {
    computing,  // from `from` to `to`
    in_call,    // `from`
    beginning,  // a thread's work before `to`, its first call
    ending,     // its work after `from`, where the trace ends
    paused,
    lost,
};

struct Code {
    std::uint32_t from_site = no_site;
    std::uint32_t to_site = no_site;
    Call from_call = Call::flush;
    Call to_call = Call::flush;
    std::uint16_t region = timeline::no_region;
    Activity activity = Activity::computing;

    bool operator==(const Code&) const = default;
};

static_assert(timeline::most_regions <= 1U << 16U);

using CodeId = std::uint32_t;
inline constexpr CodeId unknown_code = 0;

/// A rank and what it was doing.
struct Culprit {
    std::int32_t rank = absent;
    CodeId code = unknown_code;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const Culprit&) const = default;
};

struct CulpritHash {
    std::size_t operator()(Culprit culprit) const {
        return IntegerHash{}(__builtin_bit_cast(std::uint64_t, culprit));
    }
};

class CodeBook {
public:
    struct Ids {
        CodeId call = 0;  // of the call that the stretch follows
        CodeId stretch = 0;
    };

    CodeBook(const Job& job, const timeline::RegionStacks& regions)
        : job_(job), regions_(regions) {}

    Ids ids_of(const Code& stretch) {
        const auto found = known_.find(stretch);
        return found != known_.end() ? found->second : add(stretch);
    }

    [[nodiscard]] const Code& operator[](CodeId id) const { return codes_[id]; }
    /// For a table: "a.c:10 -> a.c:20", "solve", "in MPI_Recv at a.c:20".
    [[nodiscard]] std::string label(CodeId id) const;
    /// After "is": "running the code between a.c:10 and a.c:20".
    [[nodiscard]] std::string phrase(CodeId id) const;
    [[nodiscard]] std::string region(CodeId id) const { return regions_.path(codes_[id].region); }

private:
    struct CodeHash {
        std::size_t operator()(const Code& code) const {
            // Field by field, since some were only just stored.
            const auto calls = static_cast<std::uint64_t>(code.from_call) << 16U |
                               static_cast<std::uint64_t>(code.to_call);
            return IntegerHash{}((std::uint64_t{code.from_site} << 20U ^ code.to_site) +
                                 (calls << 38U) + (std::uint64_t{code.region} << 12U));
        }
    };

    Ids add(const Code& stretch);
    CodeId id_of(const Code& code);
    [[nodiscard]] std::string place(std::uint32_t site, Call call) const;

    const Job& job_;
    const timeline::RegionStacks& regions_;
    tsl::robin_map<Code, Ids, CodeHash> known_;
    tsl::robin_map<Code, CodeId, CodeHash> ids_;
    std::vector<Code> codes_{Code{.activity = Activity::lost}};
};

}  // namespace mpitap::waits
