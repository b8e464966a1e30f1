#include "core/support/secrets.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <string_view>

#include "core/support/shell_words.hpp"
#include "core/support/text.hpp"

namespace mpitap::inline support {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::find(words.begin(), words.end(), word) != words.end();
}

bool is_name_character(unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
}

bool is_name(std::string_view text) {
    return !text.empty() && std::all_of(text.begin(), text.end(), is_name_character);
}

/// "--db-accessKey2" has "db", "access" and "key".
std::vector<std::string> parts_of(std::string_view name) {
    std::vector<std::string> parts(1);
    unsigned char previous = 0;
    for (const unsigned char letter : name) {
        if (std::isalpha(letter) == 0 ||
            (std::isupper(letter) != 0 && std::islower(previous) != 0)) {
            parts.emplace_back();
        }
        if (std::isalpha(letter) != 0) {
            parts.back() += static_cast<char>(std::tolower(letter));
        }
        previous = letter;
    }
    return parts;
}

bool names_a_secret(std::string_view name) {
    const std::string whole = normalized(name);
    for (const char* sign : {"passw", "passphrase", "passcode", "token", "secret", "credential"}) {
        if (whole.find(sign) != nowhere) {
            return true;
        }
    }
    // These are short enough to occur in "keyframes", "bandpass" or "author".
    const auto is_secret = [](const std::string& part) {
        return part.ends_with("key") || part.ends_with("keys") ||
               is_one_of(part, {"pass", "pwd", "auth", "authorization"});
    };
    return std::ranges::any_of(parts_of(name), is_secret) ||
           (name.starts_with("-D") && std::ranges::any_of(parts_of(name.substr(2)), is_secret));
}

/// Where the value begins in `--password=x`, `url?token=x` or `{"secret": "x"}`.
std::size_t secret_value_in(std::string_view word) {
    std::size_t name = 0;
    for (std::size_t at = 0; at < word.size(); ++at) {
        if ((word[at] == '=' || word[at] == ':') && names_a_secret(word.substr(name, at - name))) {
            return at + 1;
        }
        if (!is_name_character(word[at]) && word[at] != '"' && word[at] != '\'') {
            name = at + 1;
        }
    }
    return nowhere;
}

bool is_option(std::string_view word) { return word.starts_with('-'); }

/// In lower case, without its dashes and its value; empty if the word is no option.
std::string option_name(std::string_view word) {
    const std::string_view name = word.substr(0, word.find('='));
    return is_option(word)
               ? normalized(name.substr(std::min(name.find_first_not_of('-'), name.size())))
               : "";
}

/// Marks the characters to hide, which words of any depth of quoting name by their origins.
class SecretFinder {
public:
    explicit SecretFinder(std::size_t characters) : hidden_(characters) {}

    /// At depth 0 the words are a process's arguments; deeper down a shell reads them.
    void search(const ShellCommand& words, int depth) {
        bool has_shell = false;
        for (std::size_t at = depth == 0 ? 1 : 0; at < words.size(); ++at) {
            const std::string_view previous = text_at(words, at - 1);
            has_shell = has_shell || is_shell(previous);
            const bool is_script = has_shell && is_option(previous) && previous.ends_with('c') &&
                                   !previous.starts_with("--") &&
                                   words[at].text.find(' ') != nowhere;
            if (!is_script) {
                hide_from(words[at], secret_value_in(words[at].text));
                hide_url_passwords(words[at]);
                hide_value_of_secret(words, at);
                hide_value_of_variable(words, at);
            }
            search_inside(words[at], depth);
        }
        hide_assignments(words, depth > 0);
    }

    [[nodiscard]] std::string masked(const ShellWord& word) const {
        std::string text;
        for (std::size_t at = 0; at < word.text.size(); ++at) {
            if (!hidden_[word.origins[at]]) {
                text += word.text[at];
            } else if (at == 0 || !hidden_[word.origins[at - 1]]) {
                text += "***";
            }
        }
        return text;
    }

private:
    static std::string_view text_at(const ShellCommand& words, std::size_t at) {
        return at < words.size() ? words[at].text : std::string_view();
    }

    static std::string_view program_in(std::string_view path) {
        return path.substr(path.rfind('/') + 1);
    }

    static bool is_shell(std::string_view word) {
        return is_one_of(program_in(word), {"sh", "bash", "dash", "ksh", "zsh", "csh", "tcsh"});
    }

    /// Any word with spaces may be a command line, as for ssh or `env -S`.
    void search_inside(const ShellWord& word, int depth) {
        constexpr int deepest = 8;
        if (word.text.find_first_of(" \t\n;") == nowhere) {
            return;
        }
        if (depth == deepest) {
            hide_from(word, 0);
            return;
        }
        for (const ShellCommand& command : shell_commands(word)) {
            if (command.size() != 1 || command.front().text != word.text) {
                search(command, depth + 1);
            }
        }
    }

    /// `--password VALUE`, and `-var password VALUE` as in LAMMPS or after --mca.
    void hide_value_of_secret(const ShellCommand& words, std::size_t at) {
        const std::string_view name = words[at].text;
        const std::string_view previous = text_at(words, at - 1);
        const bool is_parameter =
            is_option(previous) && is_name(previous) && name.find('.') == nowhere;
        if ((is_option(name) || is_parameter) && is_name(name) && names_a_secret(name) &&
            at + 1 < words.size() && !words[at + 1].text.starts_with("--")) {
            hide_from(words[at + 1], 0);
        }
    }

    /// `-x NAME=VALUE`, `--export=ALL,NAME=VALUE`, `-genv NAME VALUE` and their like.
    void hide_value_of_variable(const ShellCommand& words, std::size_t at) {
        const std::string_view word = words[at].text;
        const std::string option = option_name(word);
        const bool takes_two = is_one_of(option, {"genv", "env", "setenv"}) || word == "setenv";
        if (!takes_two &&
            !is_one_of(option, {"x", "e", "export", "set-env", "envlist", "genvlist"}) &&
            word != "mca_base_env_list") {
            return;
        }
        const std::size_t name = word.find('=') + 1;  // 0 if it is in the next word
        const std::size_t setting = name == 0 ? at + 1 : at;
        if (const std::size_t equals = text_at(words, setting).find('=', name); equals != nowhere) {
            hide_from(words[setting], equals + 1);
        } else if (takes_two && setting + 1 < words.size()) {
            hide_from(words[setting + 1], 0);
        }
    }

    /// `NAME=VALUE` before a shell's command, and after `env`, `export` and their like.
    /// Elsewhere it is a program's argument.
    void hide_assignments(const ShellCommand& words, bool may_assign) {
        for (std::size_t at = 0; at < words.size(); ++at) {
            const std::string_view word = words[at].text;
            const std::size_t equals = word.find('=');
            if (equals < word.find('/') && !is_option(word)) {
                hide_from(words[at], may_assign ? equals + 1 : nowhere);
            } else if (!is_option(word) &&
                       !is_one_of(text_at(words, at - 1), {"-u", "--unset", "-C", "--chdir"})) {
                may_assign =
                    is_one_of(program_in(word), {"env", "sudo", "export", "declare", "typeset",
                                                 "local", "readonly", "eval", "time", "if", "then",
                                                 "elif", "else", "while", "until", "do", "!", "{"});
            }
        }
    }

    /// `scheme://user:password@host`
    void hide_url_passwords(const ShellWord& word) {
        const std::string_view text = word.text;
        for (std::size_t at = text.find("://"); at != nowhere; at = text.find("://", at)) {
            at += 3;
            const std::string_view host = text.substr(at, text.find_first_of("/ ", at) - at);
            if (const std::size_t end = host.rfind('@'); end != nowhere) {
                // Without a colon, the name itself may be a token.
                hide_from(word, at + host.substr(0, end).find(':') + 1, at + end);
            }
        }
    }

    void hide_from(const ShellWord& word, std::size_t begin, std::size_t end = nowhere) {
        for (std::size_t at = begin; at < std::min(end, word.text.size()); ++at) {
            hidden_[word.origins[at]] = true;
        }
    }

    std::vector<bool> hidden_;
};

}  // namespace

std::vector<std::string> without_secrets(const std::vector<std::string>& command) {
    ShellCommand words;
    std::size_t characters = 0;
    for (const std::string& text : command) {
        words.push_back({text, std::vector<std::size_t>(text.size())});
        std::iota(words.back().origins.begin(), words.back().origins.end(), characters);
        characters += text.size();
    }
    SecretFinder finder(characters);
    finder.search(words, 0);
    std::vector<std::string> masked;
    masked.reserve(words.size());
    for (const ShellWord& word : words) {
        masked.push_back(finder.masked(word));
    }
    return masked;
}

}  // namespace mpitap::inline support
