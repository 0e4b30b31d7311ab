//! The load, its records, and what a soak refuses.

use super::*;

#[test]
fn the_default_load_passes_on_a_sound_board_and_reads_back() {
    let machine = Machine::board("nano --set memory.available_bytes=4e6");
    let results = machine.results("soak --time 2ms --duration 1s --interval 0.5s --label case=open", 0);
    let last = results.last().unwrap();
    assert_eq!(
        [&last["bench"], &last["case"], &last["labels"]["case"]],
        ["soak", "soak gpu=max emc=max cpu=max", "open"]
    );
    let load = last["params"]["load"].as_array().unwrap().iter();
    let load: Vec<_> = load.filter_map(|case| case.as_str()?.split(' ').next()).collect();
    assert_eq!(load, ["fma.f32", "reg", "shm", "glb", "stream.nstream"]);
    assert!(results.iter().map(|result| result["metrics"]["elapsed_s"].as_f64()).is_sorted());

    let end = last_line(&machine);
    let summary = &end["soak"];
    assert_eq!((&end["verdict"], &summary["failures"]), (&json!("pass"), &json!([])));
    assert!(summary["elapsed_s"].as_f64() >= Some(1.0) && summary["rounds"]["right"].as_u64() > Some(5));
    assert!(summary["steady_c"].as_f64() > Some(35.0) && summary["min_input_v"].as_f64() > Some(4.75));
    assert_near(&summary["steady_hz"], 921.6e6, 0.01);

    assert!(machine.run("show").expect(0).stdout.contains(": pass"));
    machine.run("report latest -o soak.html").expect(0);
    assert!(fs::read_to_string(machine.path("soak.html")).unwrap().contains("Input voltage"));
    machine.run("soak --resume latest").expect(0).says(&["whole duration already"]);
}

#[test]
fn a_plan_file_sets_a_soak_and_flags_override_it() {
    let machine = Machine::board("agx-orin");
    let plan = "bench = 'reg'\ntime = '1ms'\ngrid = 1\nduration = '1h'\nmax-temp = '30 C'\nfreq = 'min'";
    fs::write(machine.path("plan.toml"), plan).unwrap();
    let results = machine.results("soak --plan plan.toml --duration 0.3s", 1);
    assert_eq!([&results[0]["clock"]["verdict"], &results[0]["metrics"]["work_unit"]], ["held", "iteration"]);
    assert!(results[0]["case"].as_str().unwrap().starts_with("soak reg gpu=min"));
    machine.run("run --plan plan.toml").expect(2).says(&["for `jetbench soak`"]);
}

#[test]
fn with_cpu_adds_checked_rounds_of_its_own() {
    // No round of the GPU's is right, so each right one is the CPU's.
    let machine = Machine::board("nano --fault corrupt=always");
    machine.run(BRIEF).expect(1);
    assert_eq!(last_line(&machine)["soak"]["rounds"]["right"], 0);
    machine.run(&format!("{BRIEF} --with-cpu --threads 1")).expect(1);
    assert!(last_line(&machine)["soak"]["rounds"]["right"].as_u64() >= Some(2));
}

#[test]
fn a_pulse_rests_the_gpu_and_then_loads_it_again() {
    let machine = Machine::board("nano");
    let soak = Going::start(&machine, &format!("{ENDLESS} reg --pulse 1.5s"));
    wait_until("it has gone from load to rest and back", || {
        let results = lines(&machine, "kind", "result");
        let mut states =
            results.iter().map(|it| (it["power"]["mean_w"].as_f64(), &it["metrics"]["rounds"]["right"]));
        states.any(|(watts, _)| watts > Some(4.0))
            && states.any(|(watts, right)| watts < Some(1.5) && right == 0)
            && states.any(|(watts, _)| watts > Some(4.0))
    });
    soak.end(&machine, Some(Signal::SIGINT)).expect(130);
    assert_eq!(last_line(&machine)["soak"]["failures"], json!([]));
}

#[test]
fn it_runs_on_the_cpu_and_on_a_discrete_gpu() {
    let machine = Machine::plain();
    let results = machine.results("soak --size 4096 --threads 1 --time 2ms --duration 0.3s", 0);
    assert_eq!(results[0]["device"]["kind"], "cpu");
    assert_eq!(results.last().unwrap()["params"]["load"].as_array().unwrap().len(), 3);
    machine.run("soak fma.f32 --duration 1h").expect(3).says(&["fma.f32", "needs one"]);

    let machine = Machine::board("nano --set gpu.integrated=0 --set gpu.concurrent_managed_access=1");
    let results = machine.results("soak stream.nstream --size 4096 --freq keep --duration 0.3s", 0);
    assert_eq!([&results[0]["params"]["memory"], &results[0]["clock"]["verdict"]], ["device", "unpinned"]);
}

#[test]
fn what_no_soak_can_do_is_refused() {
    let machine = Machine::board("nano");
    for (args, code, cause) in [
        ("--freq all", 2, "one clock"),
        ("--emc min,max", 2, "one clock"),
        ("--max-reboots 2", 2, "--on-reboot resume"),
        ("--duration 0", 2, "--duration"),
        ("--on-reboot resume", 3, "needs the service"),
    ] {
        machine.run(&format!("soak {args}")).expect(code).says(&[cause]);
    }
    assert!(machine.log_lines().is_empty());
    machine.run("soak stream.copy --size 1GiB --duration 1h").expect(3).says(&["--size", "fits"]);
}

#[test]
fn a_change_of_power_mode_ends_it_with_no_verdict() {
    let machine = Machine::board("nano");
    let soak = Going::start(&machine, &format!("{ENDLESS} reg --min-clock 76.8MHz"));
    wait_for_right_rounds(&machine, 1);
    assert!(machine.command("nvpmodel").args(["-m", "1"]).status().unwrap().success());
    soak.end(&machine, None).expect(3);
    assert_eq!(
        [&last_line(&machine)["reason"], &last_line(&machine)["verdict"]],
        ["disturbed", "incomplete"]
    );
}
