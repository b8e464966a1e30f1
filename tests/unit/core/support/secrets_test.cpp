#include "core/support/secrets.hpp"

#include <catch2/catch.hpp>
#include <random>
#include <regex>

#include "core/support/text.hpp"

namespace mpitap {
namespace {

using Arguments = std::vector<std::string>;

/// Exactly the parts marked SECRET are masked, and masking again changes nothing.
void check_masking(const Arguments& command) {
    Arguments expected;
    for (const std::string& word : command) {
        expected.push_back(std::regex_replace(word, std::regex("SECRET(.*?TERCES)?"), "***"));
    }
    Arguments given;
    for (const std::string& word : command) {
        given.push_back(std::regex_replace(word, std::regex("SECRET|TERCES"), "xyz"));
    }
    CHECK(without_secrets(given) == expected);
    CHECK(without_secrets(expected) == expected);
}

/// As separate arguments, and as the script of a shell.
void check_line(const std::string& line) {
    const std::vector<std::string_view> words = split(line, ' ');
    check_masking({words.begin(), words.end()});
    check_masking({"bash", "-ec", line});
}

}  // namespace

TEST_CASE("secrets: the values of environment variables are masked") {
    for (const char* line : {
             "mpiexec -genv A SECRET -env b SECRET -n 2 ./app",
             "mpiexec -GENV A=SECRET --env=B=SECRET -genv=C SECRET ./app",
             "mpiexec -n 1 ./a : -env A SECRET=TERCES ./b",
             "mpirun -x A=SECRET -x PATH --x b=SECRET ./app n=3",
             "mpirun --mca mca_base_env_list A=SECRET --mca btl self ./app",
             "srun --export=ALL,A=SECRET,B=TERCES ./app",
             "srun --export A=SECRET --export=NONE ./app",
             "/usr/bin/env -i -u X a=SECRET B=SECRET mpiexec env C=SECRET ./app n=3",
             "aprun -e A=SECRET apptainer exec --env B=SECRET image ./app",
         }) {
        check_line(line);
    }
    check_masking({"env", "A=SECRET b TERCES", "./app"});
    check_masking({"env", "-S", "-i a=SECRET ./app"});
    check_masking({"mpirun", "--mca", "mca_base_env_list", "A;B=SECRET;C=TERCES", "./app"});
}

TEST_CASE("secrets: the values of options named like one are masked") {
    for (const char* line : {
             "./app --password=SECRET --PassWord SECRET -passwd SECRET --db-pass SECRET --n 3",
             "./app --token SECRET --client_secret=SECRET --key SECRET --APIKEY=SECRET",
             "./app --accessKeyId SECRET --key2=SECRET --auth:SECRET",
             "java -Dkey=SECRET -Ddb.password=SECRET -Dpass=SECRET -Dsize=4 App",
             "./app token=SECRET --set=a=1,secret=SECRET -var password SECRET -var n 3",
             "./app --use-token --password SECRET",
             "./app https://me:SECRET@example.org/a https://SECRET@example.org/?token=SECRET",
         }) {
        check_line(line);
    }
    check_masking({"./app", "--password=SECRET b TERCES", "--token", "SECRET b TERCES"});
    check_masking({"./app", R"({"n":3,"token":SECRET"a"}TERCES)"});
}

TEST_CASE("secrets: a shell's script is read as the shell would") {
    for (const char* script : {
             "a=SECRET B=SECRET ./app n=3; export C=SECRET d=SECRET && E=SECRET ./app",
             "cd run\nA='SECRET ; TERCES' B=\"SECRET TERCES\" ./app | (C=SECRET tee log)",
             "A=$(SECRET (b) TERCES) B=`SECRET TERCES` C=SECRET${D:-e f}TERCES ./app",
             "if true; then A=SECRET \\\n B=SECRET ./app; fi",
             "echo $(A=SECRET ./app) \"$(./app --key SECRET)\"",
             R"(mpiexec -x "A=SECRET TERCES" sh -c 'B="SECRET TERCES" ./app n=3')",
             "setenv A SECRET; ./app",
             "./app --token 'SECRET never closed TERCES",
         }) {
        check_masking({"sh", "-c", script});
    }
}

TEST_CASE("secrets: other arguments are kept") {
    check_line("runs/lr=0.1/app N=100 n=3 --size=4 -x 5 -e 1e-6 -in key.txt token 7");
    check_line("./app --keyframes 9 --bandpass=3 --author me --keep 2 https://example.org/a@b");
    check_line("./app --password");
    check_masking({"runs/key=1/app", "", "-genv", "A"});
    check_masking({});
}

TEST_CASE("secrets: any text keeps its number of words") {
    const Arguments pieces{"'", "\"", "\\", "$(",  ")",     "${",  "`",   " ", ";", "=",
                           "-", "sh", "-c", "env", "-genv", "key", "://", "@", ":"};
    std::mt19937 random(1);
    for (int round = 0; round < 5000; ++round) {
        Arguments command(4);
        for (int piece = 0; piece < 20; ++piece) {
            command[random() % command.size()] += pieces[random() % pieces.size()];
        }
        REQUIRE(without_secrets(command).size() == command.size());
    }
    std::string deep;
    for (int depth = 0; depth < 100'000; ++depth) {
        deep += "$(a ";
    }
    CHECK(without_secrets({"sh", "-c", deep + "A=xyz"}).back().find("xyz") == std::string::npos);
}

}  // namespace mpitap
