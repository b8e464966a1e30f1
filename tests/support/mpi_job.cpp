#include "tests/support/mpi_job.hpp"

#include <array>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "core/support/error.hpp"

namespace mpitap::test {
namespace {

bool is_openmpi(Mpi mpi) { return mpi == Mpi::openmpi || mpi == Mpi::openmpi5; }
bool is_debians(Mpi mpi) { return mpi == Mpi::mpich || mpi == Mpi::openmpi; }
std::string prefix_of(Mpi mpi) { return conda_prefix(is_openmpi(mpi) ? "openmpi5" : "mpich5"); }

Words launcher(Mpi mpi) {
    const Words program{is_debians(mpi) ? "mpiexec." + name_of(mpi)
                                        : prefix_of(mpi) + "/bin/mpiexec"};
    return is_openmpi(mpi) ? program + Words{"--allow-run-as-root", "--oversubscribe"} : program;
}

/// Shared memory only: probing for networks is most of a small job's time.
Environment local_transports(Mpi mpi) {
    if (is_openmpi(mpi)) {
        return {{"OMPI_MCA_pml", "ob1"},
                {"OMPI_MCA_btl", "self,vader"},
                {"OMPI_MCA_osc", "^ucx"},
                {"OMPI_MCA_hwloc_base_binding_policy", "none"},
                {"PRTE_MCA_hwloc_default_binding_policy", "none"}};
    }
    return {{"UCX_TLS", "self,sm"}};
}

Row to_row(const nlohmann::json& object) {
    Row row;
    for (const auto& item : object.items()) {
        const nlohmann::json& value = item.value();
        row.cells[item.key()] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    return row;
}

Rows to_rows(const nlohmann::json& array) {
    Rows rows;
    for (const nlohmann::json& object : array) {
        rows.push_back(to_row(object));
    }
    return rows;
}

}  // namespace

std::string name_of(Mpi mpi) {
    constexpr std::array names{"mpich", "openmpi", "mpich5", "openmpi5", "abi"};
    return names.at(static_cast<std::size_t>(mpi));
}

bool is_installed(Mpi mpi) {
    if (is_debians(mpi) || !prefix_of(mpi).empty()) {
        return true;
    }
    std::printf("Test skipped: %s is not installed; see scripts/setup\n", name_of(mpi).c_str());
    return false;
}

std::string program_path(const std::string& name, Mpi mpi) {
    return build_path("tests/programs/" + name_of(mpi) + "/" + name);
}

std::string preload_path(const std::string& name) {
    return build_path("tests/programs/preloads/lib" + name + ".so");
}

std::string site_of(const std::string& file, std::string_view text) {
    const std::string source = read_file(source_path("tests/programs/" + file));
    if (occurrences(source, text) != 1) {
        throw Error(ErrorKind::usage, file + " must hold '" + std::string(text) + "' once");
    }
    const int line = occurrences(std::string_view(source).substr(0, source.find(text)), "\n") + 1;
    return file.substr(file.rfind('/') + 1) + ":" + std::to_string(line);
}

std::string Row::operator[](std::string_view key) const {
    const auto cell = cells.find(key);
    return cell == cells.end() ? "" : cell->second;
}

std::int64_t Row::number(std::string_view key) const {
    if (!has(key)) {
        throw Error(ErrorKind::usage,
                    "no '" + std::string(key) + "' in " + nlohmann::json(cells).dump());
    }
    return std::stoll((*this)[key]);
}

Rows Row::list(std::string_view key) const {
    return has(key) ? to_rows(nlohmann::json::parse((*this)[key])) : Rows{};
}

Rows where(const Rows& rows, std::string_view key, std::string_view value) {
    Rows chosen;
    std::copy_if(rows.begin(), rows.end(), std::back_inserter(chosen),
                 [&](const Row& row) { return row[key] == value; });
    return chosen;
}

std::string MpiJob::traces() const {
    const auto setting = spec_.environment.find("MPITAP_DIR");
    return setting == spec_.environment.end() ? folder_ / "mpitap-traces" : setting->second;
}

Command MpiJob::command() const {
    const std::string program =
        spec_.program.starts_with('/') ? spec_.program : program_path(spec_.program, spec_.mpi);
    const Words launch =
        launcher(spec_.mpi) + spec_.launcher_flags + Words{"-n", std::to_string(spec_.ranks)};
    Command command{(spec_.ranks > 0 ? launch : Words{}) + Words{program} + spec_.arguments,
                    spec_.environment, folder_.path(), spec_.timeout};

    std::string preloads;
    for (const std::string& preload : (spec_.traced ? Words{library_path()} : Words{}) +
                                          spec_.preloads +
                                          (spec_.yields ? Words{preload_path("yield")} : Words{})) {
        preloads.append(preloads.empty() ? "" : ":").append(preload);
    }
    command.environment.merge(Environment{
        {"LD_PRELOAD", preloads},
        {"OMPI_MCA_mpi_yield_when_idle", spec_.yields ? "1" : "0"},
        {"HWLOC_PLUGINS_PATH", ""},  // they would bring the system's libstdc++ into C programs
        {"TMPDIR", launcher_files_.path()},
    });
    command.environment.merge(local_transports(spec_.mpi));
    return command;
}

Outcome MpiJob::mpitap(const Words& arguments) const {
    return test::run({Words{utility_path()} + arguments, {}, folder_.path()});
}

std::string MpiJob::text(const Words& arguments) const {
    return run_successfully(
               {Words{utility_path()} + arguments + Words{traces()}, {}, folder_.path()})
        .out;
}

nlohmann::json MpiJob::json(const Words& arguments) const {
    return nlohmann::json::parse(text(arguments + Words{"--format", "json"}));
}

Rows MpiJob::table(const Words& arguments, const std::string& name) const {
    return to_rows(json(arguments).at(name));
}

Rows MpiJob::events(const Words& options) const {
    return parse_events(text(Words{"dump", "--format", "jsonl"} + options));
}

Rows parse_events(std::string_view jsonl) {
    Rows events;
    for (const std::string& line : lines_of(jsonl)) {
        if (Row event = to_row(nlohmann::json::parse(line)); event["call"] != "mpitap_flush") {
            events.push_back(std::move(event));
        }
    }
    return events;
}

}  // namespace mpitap::test
