#include "merge/launch/launchers.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "core/support/text.hpp"
#include "merge/launch/preload.hpp"

namespace mpitap::launch {
namespace {

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

constexpr std::string_view sets_preload = "LD_PRELOAD=";

bool is_program(const std::string& word) {
    const auto is_executable = [](const std::string& path) {
        std::error_code ignored;
        return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
    };
    const std::string path = inherited_value("PATH");
    const std::vector<std::string_view> folders = split(path, ':');
    return is_executable(word) || std::any_of(folders.begin(), folders.end(), [&](auto folder) {
               return is_executable(std::string(folder) + "/" + word);
           });
}

class Forwarder {
public:
    Forwarder(Invocation& invocation, const std::string& library)
        : words_(invocation.words),
          variables_(invocation.variables),
          ours_(invocation.variables),
          library_(library) {}

    /// `env LD_PRELOAD=... PROGRAM`, before the launcher or after it.
    void env() {
        bool assigns = false;
        for (std::size_t at = 0; at < words_.size(); ++at) {
            std::string& word = words_[at];
            if (assigns && word.find('=') != std::string::npos) {
                word = with_our_preload(word);
            } else if (!assigns || !(word.starts_with('-') || words_[at - 1] == "-u")) {
                assigns = std::filesystem::path(word).filename() == "env";
            }
        }
    }

    /// Hydra passes on everything, unless it is told not to.
    void hydra() {
        for (const auto option : options({"genv", "env"})) {
            const auto [word, start] = value_of(option);
            if (word->substr(start) != "LD_PRELOAD") {
                *word = word->substr(0, start) + with_our_preload(word->substr(start));
            } else if (word + 1 != words_.end()) {
                word[1] = preload_list(library_, word[1]);
            }
        }
        if (!options({"genvnone", "genvlist", "envnone", "envlist"}).empty()) {
            for (const auto& [name, value] : ours_) {
                words_.insert(launcher() + 1, {"-genv", name, value});
            }
        }
    }

    /// Open MPI 4 aborts a job that mixes mca_base_env_list with -x or a tuning file. The list that
    /// tuning files fill goes with -x, but would replace what the user's own file lists.
    void open_mpi() {
        Variables unset = ours_;
        const char separator = inherited_value("OMPI_MCA_mca_base_env_list_delimiter", ";")[0];
        const auto extend = [&](const std::string& list) {
            return extended(list, separator, unset);
        };
        change_values("mca_base_env_list", extend);
        if (const std::string list = inherited_value("OMPI_MCA_mca_base_env_list"); !list.empty()) {
            variables_["OMPI_MCA_mca_base_env_list"] = extend(list);
        } else if (mentions("mca_base_env_list")) {
            // If that is inside `sh -c`, other hosts go untraced, but the job starts.
        } else if (options({"tune"}).empty()) {
            variables_["OMPI_MCA_mca_base_env_list_internal"] = extended("", ';', unset);
        } else {
            change_values("x", [&](const std::string& setting) {
                forget_if_set(setting, unset);
                return setting;
            });
            for (const auto& variable : unset) {
                words_.insert(launcher() + 1, {"-x", variable.first});
            }
        }
        change_values("x", [&](const std::string& setting) { return with_our_preload(setting); });

        constexpr const char* patterns = "PMIX_MCA_pmdl_ompi_include_envars";  // of Open MPI 5
        variables_[patterns] = extended(inherited_value(patterns, "OMPI_*,OPAL_*"), ',', unset);
    }

    /// srun passes on everything, unless it or sbatch was given --export. With ALL in that list,
    /// srun's own LD_PRELOAD wins over the list's.
    void slurm() {
        for (const char* name : {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}) {
            if (const std::string list = inherited_value(name); !list.empty()) {
                variables_[name] = slurm_exports(list);
                if (const auto both = preloads_beside_all(list)) {
                    variables_["LD_PRELOAD"] = *both;
                }
            }
        }
        bool list_must_win = false;
        change_values("export", [&](const std::string& list) {
            const auto both = preloads_beside_all(list);
            list_must_win = list_must_win || both;
            return both ? list + "," + std::string(sets_preload) + *both : slurm_exports(list);
        });
        if (list_must_win) {
            words_.insert(launcher(), {"env", "-u", "LD_PRELOAD"});
        }
    }

private:
    struct Value {
        Words::iterator word;
        std::size_t start;
    };

    Words::iterator launcher() { return std::find_if(words_.begin(), words_.end(), is_launcher); }

    [[nodiscard]] bool mentions(std::string_view text) const {
        return std::ranges::any_of(
            words_, [&](const std::string& word) { return word.find(text) != std::string::npos; });
    }

    /// Among the launcher's own words, which end where a program's begin, and resume after a ":".
    std::vector<Words::iterator> options(std::initializer_list<std::string_view> names) {
        std::vector<Words::iterator> found;
        for (auto word = launcher(); word != words_.end() && ++word != words_.end();) {
            const std::string_view whole = std::string_view(*word).substr(0, word->find('='));
            const auto name = whole.substr(std::min(whole.find_first_not_of('-'), whole.size()));
            const bool is_option = name.size() < whole.size() || (word - 1)->ends_with("mca");
            if (starts_the_program(word)) {
                word = std::find(word, words_.end(), ":");
            } else if (is_option && word + 1 != words_.end() &&
                       std::find(names.begin(), names.end(), name) != names.end()) {
                found.push_back(word);
            }
        }
        return found;
    }

    /// An option's value may be a program's name too, as in `srun -p test ./app`.
    [[nodiscard]] bool starts_the_program(Words::iterator word) const {
        const auto takes_two = [](const std::string& option) {
            return option.starts_with('-') && (option.ends_with("env") || option.ends_with("mca"));
        };
        const bool may_be_value =
            (word[-1].starts_with('-') && word[-1].find('=') == std::string::npos) ||
            (word - words_.begin() > 1 && takes_two(word[-2]));
        return is_program(*word) &&
               !(may_be_value && std::any_of(word + 1, words_.end(), is_program));
    }

    static Value value_of(Words::iterator option) {
        const std::size_t equals = option->find('=');
        return equals == std::string::npos ? Value{option + 1, 0} : Value{option, equals + 1};
    }

    template <typename Change>
    void change_values(std::string_view name, const Change& change) {
        for (const auto option : options({name})) {
            const auto [word, start] = value_of(option);
            *word = word->substr(0, start) + change(word->substr(start));
        }
    }

    /// NAME or NAME=VALUE.
    [[nodiscard]] std::string with_our_preload(std::string_view setting) const {
        return setting.starts_with(sets_preload)
                   ? std::string(sets_preload) +
                         preload_list(library_, setting.substr(sets_preload.size()))
                   : std::string(setting);
    }

    /// Passing such a variable on by its name could override the user's value. Our own settings
    /// must override it, or `run` would not find the trace.
    static void forget_if_set(std::string_view setting, Variables& unset) {
        if (const std::size_t equals = setting.find('=');
            equals != std::string_view::npos && !setting.starts_with("MPITAP_")) {
            unset.erase(std::string(setting.substr(0, equals)));
        }
    }

    /// A list of NAME and NAME=VALUE, with the names of those variables that it leaves `unset`.
    [[nodiscard]] std::string extended(const std::string& list, char separator,
                                       Variables& unset) const {
        std::string result;
        for (const std::string_view entry : split(list, separator)) {
            forget_if_set(entry, unset);
            result += entry.empty() ? "" : separator + with_our_preload(entry);
        }
        for (const auto& variable : unset) {
            result += separator + variable.first;
        }
        return result.substr(1);
    }

    [[nodiscard]] std::string slurm_exports(const std::string& list) const {
        const std::string mode = normalized(list.substr(0, list.find(',')));
        Variables unset = ours_;
        return exports_all(list)
                   ? list
                   : extended(mode == "none" || mode == "nil" ? "" : list, ',', unset);
    }

    static bool exports_all(const std::string& list) {
        return std::ranges::any_of(
            split(list, ','), [](std::string_view entry) { return normalized(entry) == "all"; });
    }

    /// Ours, the list's and the environment's, if the list has both ALL and a preload.
    [[nodiscard]] std::optional<std::string> preloads_beside_all(const std::string& list) const {
        for (const std::string_view entry : split(list, ',')) {
            if (entry.starts_with(sets_preload) && exports_all(list)) {
                const std::string inherited = inherited_value("LD_PRELOAD");
                return preload_list(library_, std::string(entry.substr(sets_preload.size())) +
                                                  (inherited.empty() ? "" : ":" + inherited));
            }
        }
        return std::nullopt;
    }

    Words& words_;
    Variables& variables_;
    const Variables ours_;
    const std::string& library_;
};

}  // namespace

bool is_launcher(const std::string& word) {
    const std::string name = std::filesystem::path(word).filename();
    return name.starts_with("mpiexec") || name.starts_with("mpirun") || name == "orterun" ||
           name == "srun";
}

void forward_variables(Invocation& invocation, const std::string& library) {
    Forwarder forwarder(invocation, library);
    forwarder.env();
    forwarder.hydra();
    forwarder.open_mpi();
    forwarder.slurm();
}

}  // namespace mpitap::launch
