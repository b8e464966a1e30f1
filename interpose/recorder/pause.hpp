// A rank records while its own switch is on and no scoped pause is open. So a library that pauses
// and resumes cannot undo the program's choice.
#pragma once

#include "interpose/recorder/thread.hpp"

namespace mpitap::recorder {

enum class PauseRequest : std::uint8_t {
    hold,     // mpitap_pause
    release,  // mpitap_resume: ends a hold or, with none, turns the switch on
    switch_off,
    switch_on,
    announce,  // no change, but put a pause from the start on record
};

void change_pause(PauseRequest request, const void* return_address);

/// MPI_Pcontrol: 0 pauses, 1 resumes and 2 flushes.
void control(int level, const void* return_address);

/// Records what this thread still knows from a pause that has ended.
void catch_up_after_pause(Thread& thread, const void* return_address);

}  // namespace mpitap::recorder
