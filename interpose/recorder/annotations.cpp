#include "interpose/recorder/annotations.hpp"

#include <unordered_map>

#include "core/model/limits.hpp"
#include "interpose/recorder/call_scope.hpp"
#include "interpose/recorder/pause.hpp"

namespace mpitap::recorder {
namespace {

using Name = std::pair<std::string_view, std::int32_t>;

std::string_view shortened(std::string_view name) {
    std::size_t size = std::min(name.size(), limits::name_bytes);
    const auto continues_character = [](char byte) { return (byte & 0xc0) == 0x80; };
    while (size < name.size() && size > 0 && continues_character(name[size])) {
        --size;
    }
    return name.substr(0, size);
}

Name define_name(std::string_view text) {
    static auto& names = *new std::unordered_map<std::string, std::int32_t>;
    const Lock lock;
    auto known = names.find(std::string(text));
    if (known == names.end()) {
        if (names.empty()) {
            buffer::Mapping::guard();  // regions may run for long before MPI_Init
        }
        if (names.size() + 1 >= limits::names) {
            text = "(other names)";
            Recorder::instance().note_trouble(
                "regions and counters have " + std::to_string(limits::names) +
                " names or more; the later ones are all \"(other names)\"");
        }
        bool is_new = false;
        std::tie(known, is_new) = names.try_emplace(std::string(text), names.size());
        if (is_new) {
            Definitions added;
            added.names.push_back({static_cast<std::uint32_t>(known->second), known->first});
            Recorder::instance().writer().define(std::move(added));
        }
    }
    return *known;
}

Name intern(std::string_view text, Thread& thread) {
    const auto cached = thread.names.find(text);
    return cached != thread.names.end() ? *cached : *thread.names.insert(define_name(text)).first;
}

/// Returns whether an annotation made in a pause must be recorded all the same.
bool note_in_pause(Thread& thread, const Record& head) {
    constexpr std::size_t most_hidden = 1024;
    if (head.call == Call::region_begin && thread.hidden_regions.size() < most_hidden) {
        thread.hidden_regions.push_back(head);
    } else if (head.call == Call::region_begin) {
        Recorder::instance().note_trouble(
            "more than " + std::to_string(most_hidden) +
            " regions were open in a pause; the beginnings of the rest are lost");
    } else if (head.call == Call::region_end) {
        if (thread.hidden_regions.empty()) {
            return true;  // it began on record
        }
        thread.hidden_regions.pop_back();
    }
    return false;
}

}  // namespace

const char* annotate(front::Annotation what, std::string_view name, double amount,
                     const void* return_address) {
    constexpr std::array calls{Call::region_begin, Call::region_end, Call::counter,
                               Call::parameter};
    const char* lasting_name = nullptr;
    shielded([&] {
        if (what == front::Annotation::pause || what == front::Annotation::resume) {
            change_pause(
                what == front::Annotation::pause ? PauseRequest::hold : PauseRequest::release,
                return_address);
            return;
        }
        CallScope scope(calls[static_cast<std::size_t>(what)], return_address,
                        Category::annotation);
        if (!scope) {
            return;
        }
        const auto [text, id] = intern(shortened(name), scope.thread());
        lasting_name = text.data();
        const auto describe = [&, id = id ]() __attribute__((always_inline))->Record& {
            Record& head = scope.prepare();
            head.tag = id;
            if (what == front::Annotation::counter || what == front::Annotation::parameter) {
                head.sent_bytes = __builtin_bit_cast(std::int64_t, amount);
            }
            return head;
        };
        const Record& head = describe();
        if (scope.is_paused() && note_in_pause(scope.thread(), head)) {
            scope.record_despite_pause();
            describe();
        }
        scope.mark();
    });
    return lasting_name;
}

}  // namespace mpitap::recorder
