#include "interpose/buffer/identity.hpp"

#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <climits>
#include <cstdlib>

#include "core/support/hash.hpp"
#include "core/support/secrets.hpp"
#include "interpose/buffer/clock.hpp"
#include "interpose/buffer/system_text.hpp"

namespace mpitap::buffer {
namespace {

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::int32_t number_in(std::string_view text) {
    std::int32_t number = absent;
    std::from_chars(text.begin(), text.end(), number);
    return number;
}

std::vector<std::string> command_of(const std::string& pid) {
    const std::string text = system_text("/proc/" + pid + "/cmdline");
    std::vector<std::string> words;
    for (std::size_t begin = 0; begin < text.size(); begin += words.back().size() + 1) {
        words.emplace_back(&text[begin]);
    }
    return words;
}

std::int32_t parent_of(std::int32_t pid) {
    constexpr std::string_view label = "\nPPid:\t";
    const std::string status = system_text("/proc/" + std::to_string(pid) + "/status");
    const std::size_t at = status.find(label);
    return at == std::string::npos ? absent : number_in(&status[at + label.size()]);
}

std::string value_after(const std::vector<std::string>& words, std::string_view option) {
    const auto found = std::find(words.begin(), words.end(), option);
    return words.end() - found >= 2 ? found[1] : "";
}

/// Hydra puts no job id in the environment, but its proxies on all hosts share these options.
/// Empty if the innermost launcher is another.
std::string hydra_key() {
    constexpr std::array<std::string_view, 6> other_launchers{"orted",   "prted",  "orterun",
                                                              "prterun", "mpirun", "slurmstepd"};
    for (std::int32_t pid = getppid(); pid > 0; pid = parent_of(pid)) {
        const std::vector<std::string> words = command_of(std::to_string(pid));
        const std::string port = value_after(words, "--control-port");
        if (!port.empty()) {
            return port + "-" + value_after(words, "--pgid");
        }
        const std::string name = system_text("/proc/" + std::to_string(pid) + "/comm");
        if (name.starts_with("mpiexec") ||
            std::any_of(other_launchers.begin(), other_launchers.end(),
                        [&](std::string_view launcher) { return name.starts_with(launcher); })) {
            break;
        }
    }
    return {};
}

/// The launcher's name and its key for the job.
std::pair<std::string, std::string> find_launcher(const Process& process) {
    if (std::string key = hydra_key(); !key.empty()) {
        // MPICH 5 spawns through the proxies of the parents.
        return {"hydra",
                variable("PMI_SPAWNED") == "1" ? key + "-spawned-" + variable("PMI_SIZE") : key};
    }
    if (std::string key = variable("PMIX_NAMESPACE"); !key.empty()) {
        return {variable("OMPI_COMM_WORLD_RANK").empty() ? "pmix" : "openmpi", key};
    }
    if (const std::string step = variable("SLURM_STEP_ID"); !step.empty()) {
        return {"slurm", variable("SLURM_JOB_ID") + "." + step};
    }
    if (!variable("PMI_RANK").empty()) {
        // An unknown launcher, or one outside our container: the merge goes by lifetimes.
        return {"", "pmi" + variable("PMI_JOBID") + variable("PALS_APID")};
    }
    return {"", process.host + "-" + std::to_string(process.pid)};
}

std::string as_file_name(std::string text) {
    constexpr std::size_t longest = 100;
    const auto is_unsafe = [](unsigned char letter) {
        return letter > 'z' || (std::isalnum(letter) == 0 && letter != '-' && letter != '.');
    };
    std::replace_if(text.begin(), text.end(), is_unsafe, '_');
    return text.size() <= longest ? text : text.substr(0, longest) + hexadecimal(hash_bytes(text));
}

}  // namespace

std::string hexadecimal(std::uint64_t number) {
    std::array<char, 16> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr};
}

Process describe_process(Level level) {
    Process process;
    process.start = clock::anchor();
    process.level = level;
    process.pid = getpid();
    process.command = without_secrets(command_of("self"));

    std::array<char, HOST_NAME_MAX + 1> host{};
    gethostname(host.data(), host.size() - 1);
    process.host = host.data();
    process.clock_domain = clock::domain(process.host);

    std::uint64_t seed = 0;
    static_cast<void>(getentropy(&seed, sizeof seed) == 0);
    process.id = hash_bytes(process.clock_domain + std::string(bytes_of(process.start)), seed);

    const auto [launcher, key] = find_launcher(process);
    process.launcher = launcher;
    process.job_key = launcher.empty() ? key : launcher + "-" + key;
    process.spawned = variable("PMI_SPAWNED") == "1" || !variable("OMPI_PARENT_PORT").empty();
    return process;
}

Membership launcher_membership(const Process& process) {
    const auto from = [](const char* rank, const char* size) {
        return Membership{number_in(variable(rank)), number_in(variable(size)), false, true, {}};
    };
    if (process.launcher == "openmpi") {
        return from("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE");
    }
    if (process.launcher == "pmix") {
        return from("PMIX_RANK", "SLURM_STEP_NUM_TASKS");
    }
    if (process.launcher == "slurm") {
        return from("SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
    }
    return from("PMI_RANK", "PMI_SIZE");
}

std::string job_folder_name(const Process& process) {
    const std::string run = variable(run_id_variable);
    return (run.empty() ? "" : as_file_name(run) + "-") + as_file_name(process.job_key);
}

}  // namespace mpitap::buffer
