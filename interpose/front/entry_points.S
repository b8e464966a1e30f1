// Every exported MPI symbol. An entry point knows no signature: it notes its slot for this thread
// and jumps to the slot's target, leaving the arguments and the caller's return address in place.
#include "interpose/front/contract.hpp"

#if defined(__x86_64__)

.macro load_slot offset
    lea mpitap_slots + \offset(%rip), %r11
.endm

.macro jump label
    jmp \label
.endm

    .text
    .cfi_startproc
enter_fortran:
    mov mpitap_thread@gottpoff(%rip), %r10
    mov %r11, %fs:MPITAP_THREAD_FORTRAN_SLOT(%r10)
    mov %rsp, %fs:MPITAP_THREAD_FORTRAN_STACK(%r10)
    mov (%rsp), %rax  // only C has variadic functions, which need it
    mov %rax, %fs:MPITAP_THREAD_FORTRAN_RETURN(%r10)
enter_c:
    cmpq $0, (%r11)
    je resolve
    mov mpitap_thread@gottpoff(%rip), %r10
    mov %r11, %fs:MPITAP_THREAD_SLOT(%r10)
    jmp *(%r11)

resolve:  // no MPI function takes a floating-point argument, so only integers are saved
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    mov %r11, %rdi
    call mpitap_resolve
    mov %rax, %r11
    .irp register, r9, r8, rcx, rdx, rsi, rdi, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp enter_c
    .cfi_endproc

#elif defined(__aarch64__)

.macro load_slot offset
    adrp x16, mpitap_slots + \offset
    add x16, x16, :lo12:mpitap_slots + \offset
.endm

.macro jump label
    b \label
.endm

.macro load_locals
    mrs x9, tpidr_el0
    adrp x10, :gottprel:mpitap_thread
    ldr x10, [x10, :gottprel_lo12:mpitap_thread]
    add x9, x9, x10
.endm

    .text
    .cfi_startproc
enter_fortran:
    load_locals
    mov x10, sp
    str x16, [x9, MPITAP_THREAD_FORTRAN_SLOT]
    str x30, [x9, MPITAP_THREAD_FORTRAN_RETURN]
    str x10, [x9, MPITAP_THREAD_FORTRAN_STACK]
enter_c:
    ldar x17, [x16]
    cbz x17, resolve
    load_locals
    str x16, [x9, MPITAP_THREAD_SLOT]
    br x17

resolve:  // no MPI function takes a floating-point argument, so only integers are saved
    stp x29, x30, [sp, -80]!
    .cfi_def_cfa_offset 80
    .cfi_offset x29, -80
    .cfi_offset x30, -72
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    stp x4, x5, [sp, 48]
    stp x6, x7, [sp, 64]
    mov x0, x16
    bl mpitap_resolve
    mov x16, x0
    ldp x0, x1, [sp, 16]
    ldp x2, x3, [sp, 32]
    ldp x4, x5, [sp, 48]
    ldp x6, x7, [sp, 64]
    ldp x29, x30, [sp], 80
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    b enter_c
    .cfi_endproc

#else
#error "mpitap runs on x86-64 and AArch64"
#endif

// The direct entry points are an array, in a section of their own. A function and its large-count
// form share their Fortran names, so only the first exports them.
.macro entry_point symbol, enter
    .ifndef \symbol
    .globl \symbol
    .type \symbol, %function
\symbol:
    load_slot (symbol_number*2*MPITAP_SLOT_BYTES)
    jump \enter
    .size \symbol, . - \symbol
    .endif
    .pushsection .text.direct, "ax"
    load_slot ((symbol_number*2+1)*MPITAP_SLOT_BYTES)
    jump \enter
    .balign MPITAP_DIRECT_ENTRY_BYTES
    .popsection
    .set symbol_number, symbol_number + 1
.endm

// In the order of `affixes` in symbol_names.hpp.
.macro entry_points name, fortran
    entry_point MPI_\name, enter_c
    entry_point PMPI_\name, enter_c
    .irp suffix, _, _f08_, _f08ts_, _f08_large_, _f08ts_large_
    entry_point mpi_\fortran\suffix, enter_fortran
    .endr
.endm

    .pushsection .text.direct, "ax"
    .balign MPITAP_DIRECT_ENTRY_BYTES
    .globl mpitap_direct_entry_points
    .hidden mpitap_direct_entry_points
mpitap_direct_entry_points:
    .cfi_startproc
    .popsection

    .set symbol_number, 0
    .cfi_startproc
#define MPITAP_CALL(name, fortran, kind, arguments) entry_points name, fortran
#include "core/model/calls.def"
    .cfi_endproc

    .section .text.direct, "ax"
    .cfi_endproc

    .section .note.GNU-stack, "", %progbits
