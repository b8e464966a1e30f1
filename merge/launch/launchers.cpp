#include "merge/launch/launchers.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "core/support/text.hpp"

namespace mpitap {
namespace {

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

std::string setting(const char* name, const char* fallback = "") {
    const char* value = std::getenv(name);
    return value == nullptr || *value == 0 ? fallback : value;
}

bool is_program(const std::string& word) {
    const auto is_executable = [](const std::string& path) {
        std::error_code ignored;
        return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
    };
    const std::string path = setting("PATH");
    const std::vector<std::string_view> folders = split(path, ':');
    return is_executable(word) || std::any_of(folders.begin(), folders.end(), [&](auto folder) {
               return is_executable(std::string(folder) + "/" + word);
           });
}

class Forwarder {
public:
    explicit Forwarder(Invocation& invocation)
        : words_(invocation.words), variables_(invocation.variables), ours_(invocation.variables) {}

    /// Hydra passes on everything, unless it is told not to.
    void hydra() {
        std::optional<Words::iterator> place =
            option({"genvnone", "genvlist", "envnone", "envlist"});
        if (place) {
            place = std::find_if(words_.begin(), words_.end(), is_launcher) + 1;
            for (const auto& [name, value] : ours_) {
                place = words_.insert(*place, {"-genv", name, value});
            }
        }
    }

    /// Open MPI 4 aborts a job that mixes mca_base_env_list with -x or a tuning file. The list that
    /// tuning files fill goes with -x, but would replace what the user's own file lists.
    void open_mpi_4() {
        const std::string names = names_with(setting("OMPI_MCA_mca_base_env_list_delimiter", ";"));
        const std::string users_list = setting("OMPI_MCA_mca_base_env_list");
        if (const auto parameter = option({"mca_base_env_list"})) {
            value_of(*parameter) += names;
        } else if (!users_list.empty()) {
            variables_["OMPI_MCA_mca_base_env_list"] = users_list + names;
        } else if (auto place = option({"tune"})) {
            for (const auto& variable : ours_) {
                place = words_.insert(*place, {"-x", variable.first});
            }
        } else {
            variables_["OMPI_MCA_mca_base_env_list_internal"] = names_with(";").substr(1);
        }
    }

    void open_mpi_5() {
        constexpr const char* patterns = "PMIX_MCA_pmdl_ompi_include_envars";
        variables_[patterns] = setting(patterns, "OMPI_*,OPAL_*") + names_with(",");
    }

    /// srun passes on everything, unless it or sbatch was given --export.
    void slurm() {
        if (const auto place = option({"export"})) {
            std::string& word = value_of(*place);
            const std::size_t list = word.starts_with('-') ? word.find('=') + 1 : 0;
            word = word.substr(0, list) + slurm_exports(word.substr(list));
        }
        for (const char* name : {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}) {
            if (const std::string list = setting(name); !list.empty()) {
                variables_[name] = slurm_exports(list);
            }
        }
    }

private:
    /// Among the launcher's own words, which end where the program's begin.
    std::optional<Words::iterator> option(std::initializer_list<std::string_view> names) {
        auto word = std::find_if(words_.begin(), words_.end(), is_launcher);
        while (word != words_.end() && ++word != words_.end() && !starts_the_program(word)) {
            const std::string_view whole = std::string_view(*word).substr(0, word->find('='));
            const auto name = whole.substr(std::min(whole.find_first_not_of('-'), whole.size()));
            const bool is_option = name.size() < whole.size() || (word - 1)->ends_with("mca");
            if (is_option && word + 1 != words_.end() &&
                std::find(names.begin(), names.end(), name) != names.end()) {
                return word;
            }
        }
        return std::nullopt;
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

    static std::string& value_of(Words::iterator option) {
        return option->find('=') == std::string::npos ? option[1] : option[0];
    }

    /// Each of our names, after the separator.
    [[nodiscard]] std::string names_with(const std::string& separator) const {
        std::string names;
        for (const auto& variable : ours_) {
            names += separator + variable.first;
        }
        return names;
    }

    [[nodiscard]] std::string slurm_exports(const std::string& list) const {
        const std::string mode = normalized(list.substr(0, list.find(',')));
        if (mode == "none" || mode == "nil") {
            return names_with(",").substr(1);
        }
        return mode == "all" ? list : list + names_with(",");
    }

    Words& words_;
    Variables& variables_;
    const Variables ours_;
};

}  // namespace

bool is_launcher(const std::string& word) {
    const std::string name = std::filesystem::path(word).filename();
    return name.starts_with("mpiexec") || name.starts_with("mpirun") || name == "orterun" ||
           name == "srun";
}

void forward_variables(Invocation& invocation) {
    Forwarder forwarder(invocation);
    forwarder.hydra();
    forwarder.open_mpi_4();
    forwarder.open_mpi_5();
    forwarder.slurm();
}

}  // namespace mpitap
