//! The benchmarks that look for the hardware's limits, and the timers inside kernels.

use serde_json::Value;

use super::{assert_all, column, number, quick_nano};
use crate::support::{SMALL, assert_near, assert_noted};

const L2_BYTES: f64 = 262_144.0;

fn measured(args: &str) -> Vec<Value> {
    let results = quick_nano("").results(&format!("run {args} --repeat 1"), 0);
    assert_all(&results, "/status", "ok");
    results
}

#[test]
fn the_limit_of_fma_is_lanes_times_the_measured_clock() {
    let results = measured("fma --freq 614.4MHz");
    assert_eq!(column(&results, "/bench"), ["fma.f16x2", "fma.f32", "fma.f64", "fma.i32"]);
    for (result, multiply_adds) in results.iter().zip([256.0, 128.0, 4.0]) {
        let metrics = &result["metrics"];
        assert_near(&metrics["limit_per_s"], 2.0 * multiply_adds * 614.4e6, 0.01);
        assert_near(
            &metrics["share_of_limit"],
            number(&metrics["work_per_s"]) / number(&metrics["limit_per_s"]),
            1e-9,
        );
    }
}

#[test]
fn the_roof_is_the_memory_at_first_and_the_lanes_at_last() {
    let results = measured("roofline --size 64KiB");
    let (first, last) = (&results[0], results.last().unwrap());
    assert_near(&first["metrics"]["limit_per_s"], 25.6e9 * number(&first["params"]["flop_per_byte"]), 0.01);
    assert_near(&last["metrics"]["limit_per_s"], 2.0 * 128.0 * 921.6e6, 0.01);
    assert!(number(&last["metrics"]["work_per_s"]) > number(&first["metrics"]["work_per_s"]));
}

#[test]
fn the_curves_run_from_the_first_cache_to_past_the_last() {
    for name in ["cache", "latency"] {
        let points: Vec<_> = measured(name).into_iter().filter(|result| result["bench"] == name).collect();
        let [nearest, .., farthest] = &points[..] else { panic!("{name} is no curve") };
        assert!(number(&nearest["params"]["working_set_bytes"]) <= 16_384.0);
        assert!(number(&farthest["params"]["working_set_bytes"]) >= 4.0 * L2_BYTES);
        let rate = |point: &Value| number(&point["metrics"]["work_per_s"]);
        assert!(rate(nearest) > 1.5 * rate(farthest), "{nearest}\n{farthest}");
    }
}

#[test]
fn latency_is_given_in_cycles_and_in_time() {
    let metrics = &measured("latency --size 1MiB --freq 307.2MHz")[0]["metrics"];
    assert_near(&metrics["latency_cycles"], number(&metrics["latency_s"]) * 307.2e6, 0.01);
}

#[test]
fn transfer_times_each_phase_for_each_kind_of_memory() {
    let results = measured("transfer --size 64KiB");
    assert_eq!(column(&results, "/params/memory"), ["managed", "pinned", "device"]);
    for result in &results {
        assert_eq!(
            column(result["metrics"]["phases"].as_array().unwrap(), "/name"),
            ["write", "compute", "read"]
        );
    }
}

#[test]
fn launch_gives_the_time_of_one() {
    let metrics = &measured("launch")[0]["metrics"];
    assert_near(&metrics["latency_s"], number(&metrics["time_s"]) / number(&metrics["work"]), 1e-9);
}

#[test]
fn the_pipeline_and_square_report_their_overlap() {
    let results = quick_nano("").results(&format!("run norm.pipeline square {SMALL}"), 0);
    assert!(results.iter().all(|result| number(&result["metrics"]["gain"]) > 0.0));
    let phases = results[0]["metrics"]["phases"].as_array().unwrap();
    for step in ["fill", "hand over", "GPU norm", "CPU norm"] {
        for matrix in ["A", "B"] {
            let phase = phases.iter().find(|phase| phase["name"] == format!("{step} {matrix}")).unwrap();
            assert!(number(&phase["start_s"]) <= number(&phase["end_s"]), "{phase}");
        }
    }
}

#[test]
fn warp_timers_have_named_slots_only_on_request() {
    let machine = quick_nano("");
    let args = format!("run reg shm glb stream.dot norm square {SMALL}");
    let results = machine.results(&format!("{args} --warp-timers"), 0);
    let (untimed, timed) = results.split_last().unwrap();
    assert_noted(untimed, &["no warp timers"]);
    for result in timed {
        let slots = result["metrics"]["warp_timers"].as_object().unwrap_or_else(|| panic!("{result}"));
        assert!((2..=10).contains(&slots.len()), "{result}");
        assert!(slots.values().all(|slot| slot["calls"].as_u64() >= slot["warps"].as_u64().max(Some(1))));
        // The virtual GPU charges for memory and branches, not for arithmetic.
        let has_cost = slots.values().any(|slot| number(&slot["cycles_per_call"]) > 0.0);
        assert!(has_cost || result["metrics"]["work_unit"] == "iteration", "{result}");
    }
    assert!(machine.results(&args, 0).iter().all(|result| result["metrics"]["warp_timers"].is_null()));
}
