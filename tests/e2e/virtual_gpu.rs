//! The stand-in driver is as strict as Tegra's, keeps time, and injects its faults as scheduled.

use std::process::{Command, Stdio};

use crate::support::{BOARDS, Machine, Ran, assert_near, finish, wait_until};

const NANO_LOWEST_HZ: f64 = 76.8e6;
/// What the scenario `sums` prints for each launch.
const SUM: f64 = 511.0 * 512.0 / 2.0;

/// A script that can call `cuda-check`, which lies at the end of the library path.
fn shell(machine: &Machine, script: &str) -> Command {
    let mut command = machine.command("bash");
    command.args(["-c", &format!("ulimit -c 0; PATH+=:$LD_LIBRARY_PATH; {script}")]);
    command
}

/// A scenario of tests/virtual/cuda/check/main.cpp.
fn scenario(machine: &Machine, words: &str) -> Command {
    shell(machine, &format!("exec cuda-check {words}"))
}

fn check(board: &str, words: &str) -> Ran {
    finish(&mut scenario(&Machine::board(board), words))
}

fn numbers(ran: Ran) -> Vec<f64> {
    ran.expect(0).stdout.lines().map(|line| line.parse().unwrap()).collect()
}

#[track_caller]
fn assert_refused(board: &str, words: &str, call_and_code: &str) {
    assert_eq!(check(board, words).expect(1).stdout.trim(), call_and_code, "{words} on {board}");
}

fn faults(machine: &Machine) -> Vec<String> {
    machine.board_log("faults.log")
}

#[test]
fn every_board_computes_and_says_that_it_is_virtual() {
    for board in BOARDS {
        let machine = Machine::board(board);
        assert!(finish(&mut scenario(&machine, "name")).expect(0).stdout.contains("virtual"));
        assert_eq!(numbers(finish(&mut scenario(&machine, "sums 1"))), [SUM]);
    }
}

#[test]
fn the_nano_has_cuda_10_2() {
    assert_eq!(numbers(check("nano", "has-release-v2")), [0.0]);
    assert_eq!(numbers(check("agx-orin", "has-release-v2")), [1.0]);
    assert_refused("nano", "late-flags", "cuDevicePrimaryCtxSetFlags 708");
    check("agx-orin", "late-flags").expect(0);
    assert_refused("nano", "new-ptx", "cuModuleLoadData 218");
    assert_refused("agx-orin", "new-ptx", "cuModuleLoadData 222");
    check("thor", "new-ptx").expect(0);
}

#[test]
fn misuse_is_refused() {
    for (words, refusal) in [
        ("kernel-on-host-attached", "cuCtxSynchronize 700"),
        ("kernel-on-other-stream", "cuCtxSynchronize 700"),
        ("kernel-on-pageable", "cuCtxSynchronize 700"),
        ("misaligned", "cuCtxSynchronize 716"),
        ("split-barrier", "cuCtxSynchronize 719"),
        ("above-launch-bound", "cuLaunchKernel 1"),
        ("wrong-argument-size", "cuModuleLoadData 218"),
        ("memset-on-host-attached", "cuMemsetD8Async 1"),
        ("memset-on-other-stream", "cuMemsetD8Async 1"),
        ("prefetch", "cuMemPrefetchAsync 101"),
        ("too-much", "cuMemAllocManaged 2"),
    ] {
        assert_refused("nano", words, refusal);
    }
    assert_eq!(numbers(check("nano", "thread-without-context")), [201.0]);
}

#[test]
fn one_element_past_the_end_poisons_the_context() {
    let ran = check("nano", "sticky").expect(1).says(&["check_fill", "thread 63"]);
    assert_eq!(ran.stdout, "700\ncuMemAllocManaged 700\n");
}

#[test]
fn the_host_is_kept_out_of_the_gpus_memory() {
    for words in ["touch-global", "touch-device", "touch-beside-memset", "touch-beside-copy"] {
        assert_eq!(check("nano", words).code, None, "{words}");
    }
    let ran = check("nano", "wait-for-wrong-stream");
    assert_eq!((ran.code, ran.stdout.as_str()), (None, "1\n"));
    for words in ["touch-host-attached", "touch-idle-stream"] {
        assert_eq!(numbers(check("nano", words)), [2.0]);
    }
    assert_eq!(numbers(check("thor", "touch-global")), [2.0]);
    check("thor", "prefetch").expect(0);
}

#[test]
fn memory_holds_nothing_useful_too_early() {
    assert_eq!(numbers(check("nano", "early-read")), [0.0, 1.0]);
    let unset = numbers(check("nano", "unset-memory"));
    assert!(unset.len() == 3 && unset.iter().all(|&value| value > 1e30), "{unset:?}");
}

#[test]
fn halves_round_once_and_to_even() {
    // High: (1 + 2^-10)^2 - (1 + 2^-9) = 2^-20, a subnormal. Low: 2048 * 1 + 1 is a tie.
    let words = format!("halves {} {} {}", 0x3c01_6800_u32, 0x3c01_3c00_u32, 0xbc02_3c00_u32);
    assert_eq!(numbers(check("nano", &words)), [f64::from(0x0010_6800)]);
}

#[test]
fn cycles_and_events_keep_one_time() {
    // A Nano holds two blocks of 1024, so six are three waves, each with a deadline of its own.
    for (shape, waves) in [("1 32", 1.0), ("2 1024", 1.0), ("6 1024", 3.0)] {
        for seconds in [0.01, 1.0] {
            let words = format!("spin {shape} {}", seconds * NANO_LOWEST_HZ);
            assert_near(&numbers(check("nano --fault throttle", &words))[0].into(), seconds * waves, 0.002);
        }
    }
}

#[test]
fn the_watchdog_ends_a_launch_after_five_seconds() {
    check("nano --fault throttle", &format!("spin 1 32 {}", 4.9 * NANO_LOWEST_HZ)).expect(0);
    let words = format!("spin 1 32 {}", 5.1 * NANO_LOWEST_HZ);
    assert_refused("nano --fault throttle", &words, "cuCtxSynchronize 702");
}

#[test]
fn copies_overlap_kernels_below_the_peak_bandwidth() {
    let [kernel, copy, both] = numbers(check("nano", "overlap"))[..] else { panic!("three times") };
    assert!(kernel.min(copy) > f64::from(8 << 20) / 25.6e9);
    assert_near(&both.into(), copy, 0.01);
}

#[test]
fn corruption_follows_its_schedule_across_processes() {
    let right = |machine: &Machine| -> Vec<bool> {
        let sums = numbers(finish(&mut shell(machine, "cuda-check sums 2; cuda-check sums 2")));
        sums.iter().map(|&sum| sum == SUM).collect()
    };
    let machine = Machine::board("nano --fault corrupt=2,3");
    assert_eq!(right(&machine), [true, false, false, true]);
    assert_eq!(faults(&machine), ["corrupt launch 2 check_sum", "corrupt launch 3 check_sum"]);
    assert_eq!(right(&Machine::board("nano --fault corrupt")), [false; 4]);
}

#[test]
fn a_crash_strikes_once_and_spares_kernels_without_an_answer() {
    let script = "for words in 'spin 1 32 1000' 'sums 1' 'sums 1'; do cuda-check $words >&2; echo $?; done";
    for (fault, codes) in
        [("crash", [0., 1., 0.]), ("crash=always", [0., 1., 1.]), ("segfault", [0., 139., 0.])]
    {
        let machine = Machine::board(&format!("nano --fault {fault}"));
        assert_eq!(numbers(finish(&mut shell(&machine, script))), codes, "{fault}");
    }
}

#[test]
fn a_hung_launch_holds_up_only_its_own_process() {
    let machine = Machine::board("nano --fault hang");
    let script = "cuda-check sums 1 & read -r; cuda-check sums 1; kill $!; wait $!; echo $?";
    let mut both = shell(&machine, script).stdin(Stdio::piped()).spawn().unwrap();
    wait_until("the launch hangs", || !faults(&machine).is_empty());
    drop(both.stdin.take());
    assert_eq!(numbers(both.wait_with_output().unwrap().into()), [SUM, 143.0]);
}

#[test]
fn the_driver_and_its_clocks_can_be_broken() {
    assert_refused("nano --fault no-device", "name", "cuInit 100");
    assert_refused("nano --fault broken-driver", "name", "cuInit 999");
    assert_refused("nano --fault no-jit", "sums 1", "cuModuleLoadData 221");
    assert_eq!(numbers(check("nano --fault zero-timer", "spin 1 32 100000")), [0.0]);
    let fast = check("nano --fault throttle --fault fast-clock=2", &format!("spin 1 32 {NANO_LOWEST_HZ}"));
    assert_near(&numbers(fast)[0].into(), 0.5, 0.002);
}

#[test]
fn managed_memory_on_a_discrete_gpu_is_logged() {
    let machine = Machine::board("agx-orin --set gpu.integrated=0");
    finish(&mut scenario(&machine, "early-read")).expect(0);
    assert_eq!(faults(&machine), [""; 0]);
    finish(&mut scenario(&machine, "prefetch")).expect(0);
    assert_eq!(faults(&machine), ["managed-on-discrete 4"]);
}
