#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/support/text.hpp"
#include "core/support/units.hpp"
#include "merge/cli/destination.hpp"
#include "merge/cli/inspect.hpp"
#include "merge/export/exports.hpp"
#include "merge/render/console.hpp"

namespace mpitap::cli {
namespace {

struct Format {
    engine::OutputKind kind;
    exports::Notices (*write)(const Trace&, const Selection&,
                              const render::Write&);  // null for OTF2's folder
    std::uint64_t viewer_limit;                       // the size near which its viewer fails
    std::string_view viewer;
};

// An earlier export is known by its first bytes.
bool is_perfetto(std::string_view start) {
    // A packet of sequence 1 that interns the names of our own events.
    return start.starts_with('\n') &&
           start.substr(0, 12).find("P\1h\1b") != std::string_view::npos &&
           start.find("mpitap_") != std::string_view::npos;
}

bool is_chrome(std::string_view start) {
    return start.starts_with(R"({"displayTimeUnit":"ns","traceEvents":[)");
}

bool is_interpol(std::string_view start) { return start.starts_with("[\n{\"type\":\"MpiInit"); }

const Format* find_exporter(std::string_view text) {
    static constexpr std::array<Format, 4> formats{{
        {{"a Perfetto export", ".pftrace", is_perfetto},
         exports::export_perfetto,
         1'500'000'000,
         "ui.perfetto.dev"},
        {{"a Chrome export", ".json", is_chrome},
         exports::export_chrome,
         800'000'000,
         "ui.perfetto.dev or chrome://tracing"},
        {{"an OTF2 export", "-otf2", nullptr}, nullptr, 0, "Vampir, ViTE or Scalasca"},
        {{"an Interpol export", "-interpol.json", is_interpol},
         exports::export_interpol,
         800'000'000,
         "Interpol's viewer"},
    }};
    return &formats.at(choose(text, {"perfetto", "chrome", "otf2", "interpol"}));
}

exports::Notices export_file(const Format& format, const Input& input, Destination& file) {
    exports::Notices notices = format.write(*input.trace, input.selection,
                                            [&](std::string_view bytes) { file.write(bytes); });
    const std::string path = file.finish(input.trace->job());
    notices.push_back(
        fmt::format("wrote {} ({}) for {}", path, readable_bytes(file.size()), format.viewer));
    if (file.size() > format.viewer_limit) {
        notices.emplace_back(
            "That is more than the viewer is likely to open; narrow it with --from and --to.");
    }
    return notices;
}

exports::Notices export_folder([[maybe_unused]] const Format& format,
                               [[maybe_unused]] const Input& input,
                               [[maybe_unused]] Destination& folder) {
#ifdef MPITAP_HAS_OTF2
    const discover::Workspace& workspace = folder.workspace();
    exports::Notices notices =
        exports::export_otf2(*input.trace, input.selection, workspace.output(), workspace.tails());
    const std::string path = folder.finish(input.trace->job());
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
    Destination destination(arguments, format.kind);
    work_alone(arguments, [&] {
        const Input input = open_input(arguments);
        const exports::Notices notices =
            (format.write == nullptr ? export_folder : export_file)(format, input, destination);
        input.print_notices();
        std::for_each(notices.begin(), notices.end(), render::notice);
    });
    return exit_status::done;
}

}  // namespace

Command export_command() {
    return {"export", "The trace, for another viewer",
            Options{trace_argument(),
                    {"--format", "perfetto|chrome|otf2|interpol", "Whose format", Occurs::once},
                    output_option("A file, or - for standard output; for otf2 a new folder")} +
                selection_options() + Options{jobs_option()},
            run_export};
}

}  // namespace mpitap::cli
