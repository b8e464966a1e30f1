// Built once for each MPI, as a module that the utility loads only under a launcher.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <thread>

#include "core/support/error.hpp"
#include "merge/workers/launched.hpp"

namespace mpitap::workers {
namespace {

/// MPI counts in ints.
constexpr std::size_t most_at_once = 1U << 30;

int piece(std::size_t bytes) { return static_cast<int>(std::min(bytes, most_at_once)); }

/// Starts an operation and waits for it. MPI's own waits spin, on cores that other workers need.
template <typename Start, typename... Arguments>
void await(Start start, Arguments... arguments) {
    constexpr std::chrono::microseconds longest_nap(1000);
    MPI_Request request = MPI_REQUEST_NULL;
    start(arguments..., MPI_COMM_WORLD, &request);
    const auto begin = std::chrono::steady_clock::now();
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
        const auto waited = std::chrono::steady_clock::now() - begin;
        std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 4, longest_nap));
    }
}

/// A failed communication ends the job by itself; a file operation returns its error.
class MpiWorkers : public Workers {
public:
    MpiWorkers() {
        int provided = 0;
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
        MPI_Comm_size(MPI_COMM_WORLD, &size_);
        MPI_Comm_rank(MPI_COMM_WORLD, &worker_);
    }

    ~MpiWorkers() override {
        await(MPI_Ibarrier);
        MPI_Finalize();
    }

    [[nodiscard]] std::size_t size() const override { return size_; }
    [[nodiscard]] std::size_t worker() const override { return worker_; }

    void broadcast(std::string& bytes) override {
        std::uint64_t size = bytes.size();
        await(MPI_Ibcast, &size, 1, MPI_UINT64_T, 0);
        bytes.resize(size);
        for (std::size_t done = 0; done < size; done += most_at_once) {
            await(MPI_Ibcast, &bytes[done], piece(size - done), MPI_BYTE, 0);
        }
    }

    std::vector<std::string> share(std::string bytes) override {
        const int own = static_cast<int>(bytes.size());
        std::vector<int> sizes(size_);
        await(MPI_Iallgather, &own, 1, MPI_INT, sizes.data(), 1, MPI_INT);
        const std::size_t total = std::accumulate(sizes.begin(), sizes.end(), std::size_t{0});
        if (total > most_at_once) {
            throw Error(ErrorKind::limit, "too many ranks share this work; start fewer");
        }
        std::vector<int> offsets(size_);
        std::exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), 0);
        std::string all(total, '\0');
        await(MPI_Iallgatherv, bytes.data(), own, MPI_BYTE, all.data(), sizes.data(),
              offsets.data(), MPI_BYTE);
        std::vector<std::string> each;
        each.reserve(size_);
        for (int worker = 0; worker < size_; ++worker) {
            each.push_back(all.substr(offsets[worker], sizes[worker]));
        }
        return each;
    }

    void gather(std::string_view bytes,
                const std::function<void(std::string_view)>& visit) override {
        // Each is asked in turn, so that the leader holds only one's bytes.
        std::string theirs;
        for (int other = 1; other < size_; ++other) {
            std::uint64_t size = bytes.size();
            if (worker_ == other) {
                await(MPI_Issend, &size, 1, MPI_UINT64_T, 0, 0);
                for (std::size_t done = 0; done < size; done += most_at_once) {
                    await(MPI_Isend, &bytes[done], piece(size - done), MPI_BYTE, 0, 0);
                }
            } else if (worker_ == 0) {
                await(MPI_Irecv, &size, 1, MPI_UINT64_T, other, 0);
                theirs.resize(size);
                for (std::size_t done = 0; done < size; done += most_at_once) {
                    await(MPI_Irecv, &theirs[done], piece(size - done), MPI_BYTE, other, 0);
                }
                visit(theirs);
            }
        }
    }

    void open(const std::string& path) override {
        path_ = path;
        // ROMIO takes what precedes a colon for the name of a file system.
        const std::string name = (path.find(':') != std::string::npos ? "ufs:" : "") + path;
        check(MPI_File_open(MPI_COMM_WORLD, name.c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &file_));
    }

    void write(std::uint64_t offset, std::string_view bytes) override {
        for (std::size_t done = 0; done < bytes.size(); done += most_at_once) {
            const int count = piece(bytes.size() - done);
            MPI_Status status;
            check(MPI_File_write_at(file_, static_cast<MPI_Offset>(offset + done), &bytes[done],
                                    count, MPI_BYTE, &status));
            // Open MPI reports a full disk only by the count.
            int written = 0;
            MPI_Get_count(&status, MPI_BYTE, &written);
            check(written == count ? MPI_SUCCESS : MPI_ERR_IO);
        }
    }

    void close() override {
        check(MPI_File_sync(file_));
        check(MPI_File_close(&file_));
        await(MPI_Ibarrier);
    }

    void give_up(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

private:
    void check(int code) const {
        if (code != MPI_SUCCESS) {
            std::array<char, MPI_MAX_ERROR_STRING> text{};
            int length = 0;
            MPI_Error_string(code, text.data(), &length);
            std::replace(text.begin(), text.end(), '\n', ' ');
            throw Error(ErrorKind::system,
                        "cannot write " + path_ + ": " + text.data() +
                            "; the output's disk must have room, and be shared by all ranks");
        }
    }

    int size_ = 0;
    int worker_ = 0;
    std::string path_;
    MPI_File file_ = MPI_FILE_NULL;
};

}  // namespace
}  // namespace mpitap::workers

mpitap::Workers* mpitap_join_workers() { return new mpitap::workers::MpiWorkers; }
