#include <dlfcn.h>

#include <catch2/catch.hpp>
#include <filesystem>

#include "merge/symbols/symbolizer.hpp"
#include "tests/support/process.hpp"

namespace mpitap::test {
namespace {

/// An optimised library whose `run` makes a call through an inlined binding, and tells its site.
class Library {
public:
    explicit Library(const Words& flags) {
        write_file(folder_ / "mpicxx.h",
                   "extern void* seen;\n"
                   "void call();\n"
                   "inline void binding() { call(); }\n");
        write_file(folder_ / "user.cpp",
                   "#include \"mpicxx.h\"\n"
                   "void* seen;\n"
                   "[[gnu::noinline]] void call() { seen = __builtin_return_address(0); }\n"
                   "namespace ocean { static void step(int) {\n"
                   "    binding();\n"
                   "} }\n"
                   "extern \"C\" void* run() { ocean::step(1); return seen; }\n");
        shell(Words{"c++", "-O2", "-shared", "-fPIC", "-Wl,--build-id=0x61626364", "user.cpp", "-o",
                    "user.so"} +
              flags);
        void* const handle = dlopen(module.path.c_str(), RTLD_NOW);
        char* const site = reinterpret_cast<char* (*)()>(dlsym(handle, "run"))();
        Dl_info place{};
        dladdr(site, &place);
        address_ = site - static_cast<char*>(place.dli_fbase);
        dlclose(handle);
    }

    void shell(const Words& words) const { run_successfully({words, {}, folder_.path()}); }

    [[nodiscard]] symbols::ResolvedSites resolve() const {
        symbols::ResolvedSites resolved = symbols::resolve_sites(module, {&address_, 1});
        symbols::locate_by_file(resolved.sites);
        return resolved;
    }

private:
    Scratch folder_;
    std::uint64_t address_ = 0;

public:
    ModuleDefinition module{1, folder_ / "user.so", "abcd", 0, 0};
};

TEST_CASE(
    "A site is the user's line, also from a separate debug file or without an address table") {
    const Library library({"-g"});
    CHECK(library.resolve().sites[0].location == "user.cpp:5");
    CHECK(library.resolve().sites[0].function == "step");

    library.shell({"objcopy", "--remove-section=.debug_aranges", "user.so"});
    library.shell({"objcopy", "--only-keep-debug", "user.so", "user.debug"});
    library.shell({"objcopy", "--strip-all", "--add-gnu-debuglink=user.debug", "user.so"});
    CHECK(library.resolve().sites[0].location == "user.cpp:5");
}

TEST_CASE("Without lines a site is in a function, and in a changed file only an offset") {
    Library library({});
    CHECK_THAT(library.resolve().sites[0].location, Catch::StartsWith("run+0x"));
    CHECK(library.resolve().trouble.empty());

    library.module.build_id = GENERATE("other", "");
    library.module.file_bytes =
        static_cast<std::int64_t>(std::filesystem::file_size(library.module.path));
    CHECK_THAT(library.resolve().sites[0].location, Catch::StartsWith("user.so+0x"));
    CHECK_THAT(library.resolve().trouble, Catch::Contains("user.so has changed since the run"));
}

}  // namespace
}  // namespace mpitap::test
