#include "interpose/recorder/python_sites.hpp"

#include <dlfcn.h>

#include <array>
#include <utility>

#include "interpose/front/error_state.hpp"

namespace mpitap::recorder {
namespace {

using Object = void*;

/// Part of the C API of Python 3.9 and later, from the interpreter that the process already has.
struct Python {
    bool is_complete = true;

    template <typename Signature>
    Signature* find(const char* name) {
        const front::SavedErrorState saved;
        void* address = dlsym(RTLD_DEFAULT, name);
        is_complete = is_complete && address != nullptr;
        return reinterpret_cast<Signature*>(address);
    }

    int (*is_initialized)() = find<int()>("Py_IsInitialized");
    int (*holds_gil)() = find<int()>("PyGILState_Check");
    int (*take_gil)() = find<int()>("PyGILState_Ensure");
    void (*release_gil)(int) = find<void(int)>("PyGILState_Release");
    Object (*this_thread)() = find<Object()>("PyGILState_GetThisThreadState");
    Object (*interpreter_of)(Object) = find<Object(Object)>("PyThreadState_GetInterpreter");
    Object (*first_thread)(Object) = find<Object(Object)>("PyInterpreterState_ThreadHead");
    Object (*next_thread)(Object) = find<Object(Object)>("PyThreadState_Next");
    Object (*frame_of)(Object) = find<Object(Object)>("PyThreadState_GetFrame");
    Object (*caller_of)(Object) = find<Object(Object)>("PyFrame_GetBack");
    Object (*code_of)(Object) = find<Object(Object)>("PyFrame_GetCode");
    int (*line_of)(Object) = find<int(Object)>("PyFrame_GetLineNumber");
    Object (*attribute)(Object,
                        const char*) = find<Object(Object, const char*)>("PyObject_GetAttrString");
    Object (*encode)(Object) = find<Object(Object)>("PyUnicode_EncodeFSDefault");
    const char* (*bytes_in)(Object) = find<const char*(Object)>("PyBytes_AsString");
    void (*drop)(Object) = find<void(Object)>("Py_DecRef");
    Object (*pending_error)() = find<Object()>("PyErr_Occurred");
    void (*clear_error)() = find<void()>("PyErr_Clear");

    std::string text(Object code, const char* name) const {
        Object value = attribute(code, name);
        Object encoded = value != nullptr ? encode(value) : nullptr;
        std::string result = encoded != nullptr ? bytes_in(encoded) : "?";
        clear_error();
        drop(encoded);
        drop(value);
        return result;
    }

    [[nodiscard]] bool is_only_thread(Object thread) const {
        return first_thread(interpreter_of(thread)) == thread && next_thread(thread) == nullptr;
    }
};

struct Code {
    std::string file;
    std::string function;
    bool is_ours = false;  // between the script and mpitap.region(), or an import
    handles::HandleMap<std::uint32_t> sites;  // by caller and line
};

struct Line {
    Code* code;
    std::uint32_t number;
};

/// Null past a bound, as a script can make code without end.
Code* describe(const Python& python, Object code) {
    constexpr std::size_t most_codes = 1U << 14;
    static auto& codes = *new std::map<Object, Code>;
    const Lock lock;
    if (const auto known = codes.find(code); known != codes.end() || codes.size() >= most_codes) {
        python.drop(code);
        return known != codes.end() ? &known->second : nullptr;
    }
    // The reference is kept, so that no other code gets this address.
    Code& described = codes[code];
    described.file = python.text(code, "co_filename");
    described.function = python.text(code, "co_name");
    described.is_ours = described.file.ends_with("/mpitap.py") ||
                        described.file.ends_with("/contextlib.py") ||
                        described.file.starts_with("<frozen ");
    return &described;
}

std::uint32_t site_of_stack(const Python& python, Object thread, Sites& sites, int frames) {
    std::array<Line, 32> lines;
    std::size_t count = 0;
    for (Object frame = python.frame_of(thread); frame != nullptr;) {
        Code* code = describe(python, python.code_of(frame));
        if (code != nullptr && !code->is_ours) {
            lines[count++] = {code, static_cast<std::uint32_t>(python.line_of(frame))};
        }
        const bool goes_on = code != nullptr && count < std::min<std::size_t>(frames, lines.size());
        python.drop(std::exchange(frame, goes_on ? python.caller_of(frame) : nullptr));
    }
    const Lock lock;
    std::uint32_t site = no_site;
    while (count > 0) {
        const Line& line = lines[--count];
        std::uint32_t& known = line.code->sites[handles::Handle{site} << 32U | line.number];
        if (known == no_site) {
            known = sites.define(
                {no_site, 0, 0, site, line.code->file, line.number, line.code->function});
        }
        site = known;
    }
    return site;
}

}  // namespace

std::uint32_t python_site(Sites& sites, int frames) {
    static const Python python;
    if (!python.is_complete || python.is_initialized() == 0) {
        return no_site;
    }
    Object thread = python.this_thread();
    if (thread == nullptr || (python.holds_gil() == 0 && !python.is_only_thread(thread))) {
        return no_site;
    }
    struct Gil {
        int saved_errno = errno;
        int state = python.take_gil();
        ~Gil() {
            python.release_gil(state);
            errno = saved_errno;
        }
    } const gil;
    return python.pending_error() == nullptr ? site_of_stack(python, thread, sites, frames)
                                             : no_site;
}

}  // namespace mpitap::recorder
