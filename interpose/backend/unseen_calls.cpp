#include "interpose/backend/unseen_calls.hpp"

#include <algorithm>
#include <set>
#include <string>

#include "interpose/front/loaded_object.hpp"
#include "interpose/recorder/recorder.hpp"

namespace mpitap::backend {

using recorder::Recorder;
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto word) { return text.find(word) != text.npos; });
}

/// Only its name tells what an unknown function does. Most are local, such as
/// MPIX_Query_cuda_support.
bool is_unknown_communication(std::string_view name) {
    return (name.starts_with("MPI_") || name.starts_with("MPIX_")) && !name.starts_with("MPI_T_") &&
           mentions(name, {"send", "Send", "recv", "Recv", "_init", "_enqueue", "_flush", "_iflush",
                           "_get_status", "agree", "shrink", "_comm_create"}) &&
           !find_call(name);
}

}  // namespace

void note_unknown_functions() {
    if (!Recorder::instance().wants_calls()) {
        return;
    }
    std::set<std::string> names;
    front::each_object([&](const front::LoadedObject& object) {
        // Language bindings refer to every function, whether or not the program calls it.
        if (mentions(object.name, {"/libmpi", "/mpi4py/", "/mca_"})) {
            return;
        }
        const front::Symbols symbols(object);
        symbols.each_import([&](std::string_view name) {
            if (is_unknown_communication(name)) {
                names.emplace(name);
            }
        });
    });
    std::string list;
    for (const std::string& name : names) {
        list += (list.empty() ? "" : ", ") + name;
    }
    if (!list.empty()) {
        Recorder::instance().note_trouble(
            "the program refers to " + list +
            ", which mpitap does not know; any such calls are not recorded");
    }
}

void note_bypass() {
    if (front::can_be_bypassed()) {
        Recorder::instance().note_trouble(
            "an MPI library could not be redirected, so any calls that reach it through its own "
            "handle or through RTLD_DEEPBIND are not recorded");
    }
}

}  // namespace mpitap::backend
