#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/support/text.hpp"
#include "core/support/units.hpp"
#include "merge/cli/console.hpp"
#include "merge/cli/destination.hpp"
#include "merge/cli/inspect.hpp"
#include "merge/export/exports.hpp"

namespace mpitap {
namespace {

struct Format {
    std::string_view extension;
    Notices (*write)(const Trace&, const Selection&, const Write&);  // null for OTF2's folder
    std::uint64_t viewer_limit;  // the size near which its viewer fails
    std::string_view viewer;
};

const Format* find_exporter(std::string_view text) {
    static constexpr std::array<Format, 4> formats{{
        {".pftrace", export_perfetto, 1'500'000'000, "ui.perfetto.dev"},
        {".json", export_chrome, 800'000'000, "ui.perfetto.dev or chrome://tracing"},
        {"-otf2", nullptr, 0, "Vampir, ViTE or Scalasca"},
        {"-interpol.json", export_interpol, 800'000'000, "Interpol's viewer"},
    }};
    return &formats.at(choose(text, {"perfetto", "chrome", "otf2", "interpol"}));
}

Notices export_file(const Format& format, const Input& input, const std::string& path) {
    Destination file(path);
    Notices notices = format.write(*input.trace, input.selection,
                                   [&](std::string_view bytes) { file.write(bytes); });
    file.finish();
    notices.push_back(
        fmt::format("wrote {} ({}) for {}", path, readable_bytes(file.size()), format.viewer));
    if (file.size() > format.viewer_limit) {
        notices.emplace_back(
            "That is more than the viewer is likely to open; narrow it with --from and --to.");
    }
    return notices;
}

Notices export_folder([[maybe_unused]] const Format& format, [[maybe_unused]] const Input& input,
                      const std::string& path) {
    if (std::filesystem::exists(path) &&
        !(std::filesystem::is_directory(path) && std::filesystem::is_empty(path))) {
        throw Error(ErrorKind::system, path + " exists; remove it, or choose another --output");
    }
#ifdef MPITAP_HAS_OTF2
    const StagedPath folder(path);
    Notices notices = export_otf2(*input.trace, input.selection, folder.draft(), folder.scratch());
    folder.publish();
    notices.push_back(fmt::format(
        "wrote {} for {}", (std::filesystem::path(path) / "traces.otf2").native(), format.viewer));
    return notices;
#else
    throw Error(ErrorKind::system,
                "this mpitap was built without OTF2; install it and build again");
#endif
}

int run_export(const Arguments& arguments) {
    const Format& format = **arguments.parsed("--format", find_exporter);
    const Input input = open_input(arguments);
    const std::string path = output_path(arguments, input.trace->job(), format.extension);
    const Notices notices =
        (format.write == nullptr ? export_folder : export_file)(format, input, path);
    input.print_notices();
    std::for_each(notices.begin(), notices.end(), notice);
    return exit_status::done;
}

}  // namespace

Command export_command() {
    return {"export", "The trace, for another viewer",
            Options{trace_argument(),
                    {"--format", "perfetto|chrome|otf2|interpol", "Whose format", Occurs::once},
                    output_option("A file, or - for standard output; for otf2 a new folder")} +
                selection_options(),
            run_export};
}

}  // namespace mpitap
