#include "core/storage/launch_note.hpp"

#include <filesystem>

#include "core/model/limits.hpp"
#include "core/storage/archive.hpp"
#include "core/storage/frame.hpp"
#include "core/support/file.hpp"

namespace mpitap::storage {

template <typename Archive>
void serialize(Archive& archive, LaunchNote& note, unsigned /*version*/) {
    archive::fields(archive, note.command, note.exit_status, note.end_wall_ns);
    archive::mask_loaded(archive, note.command);
}

namespace {

std::string note_path(const std::string& folder) {
    return std::filesystem::path(folder) / launch_note_name;
}

}  // namespace

void write_launch_note(const std::string& folder, const LaunchNote& note) {
    std::string payload;
    archive::save(note, payload);
    std::string bytes = make_preamble(launch_note_magic);
    append_frame(bytes, FrameType::launch, payload);
    File(note_path(folder), O_WRONLY | O_CREAT | O_TRUNC).write(0, bytes);
}

std::optional<LaunchNote> read_launch_note(const std::string& folder) {
    try {
        const File file(note_path(folder), O_RDONLY | O_NONBLOCK);
        std::string buffer;
        const std::string_view bytes =
            file.read(0, std::min<std::uint64_t>(file.size(), limits::block_bytes), buffer);
        if (has_preamble(bytes, launch_note_magic, file.path())) {
            const std::optional<Frame> frame = read_frame(bytes.substr(preamble_bytes));
            if (frame && frame->type == FrameType::launch) {
                LaunchNote note;
                archive::load(frame->payload, note);
                return note;
            }
        }
    } catch (const Error&) {
        // The note only adds detail; the job's files stand without it.
    }
    return std::nullopt;
}

}  // namespace mpitap::storage
