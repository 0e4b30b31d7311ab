//! CUDA source, through a real NVRTC. `.ci/run nvrtc` installs the Nano's, and names its toolkit in `CUDA_HOME`.

use std::fs;

use super::{RUN, board, write};
use crate::support::{Machine, assert_noted, repository};

const SOURCE: &str = r#"
#include <cuda_runtime.h>
#include <cstdint>
#include "parts/factor.cuh"
#include "parts/times.h"

namespace mine {
template <int N> __global__ void scale(float* out, const float* in, uint32_t count, uint32_t) {
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = times(N, in[i]);
}
}

extern "C" __global__ void plain(float* out, const float* in, unsigned count, unsigned) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = 2 * in[i];
}

#ifndef __CUDACC_RTC__
#include <iostream>
int main() { std::cout << "host code"; }
#endif
"#;

const TIMES: &str = "#pragma once
#include <cmath>
#include <climits>
__device__ float times(std::uint8_t n, float x) { return n < INT_MAX ? std::fmin(n * x, INFINITY) : FLT_MAX; }
";

fn with_source(source: &str) -> Machine {
    let lists = ("[check]", "[define]\nFACTOR = [2, 3]\n[check]");
    let board = board(&[("scale.ptx", "scale.cu"), ("\"scale\"", "\"mine::scale<FACTOR>\""), lists]);
    fs::create_dir(board.path("parts")).unwrap();
    fs::write(board.path("parts/factor.cuh"), "#include \"times.h\"\n").unwrap();
    fs::write(board.path("parts/times.h"), TIMES).unwrap();
    fs::write(board.path("scale.cu"), source).unwrap();
    board
}

#[test]
#[ignore = "needs NVRTC"]
fn the_examples_are_right_on_an_old_and_a_new_board() {
    for spec in ["nano-2gb", "thor"] {
        let board = Machine::board(spec);
        for (name, size, variants) in [("triad", 4099, 3), ("reduction", 5003, 1), ("blur", 45, 6)] {
            let file = repository(&format!("examples/kernels/{name}.toml"));
            let results =
                board.results(&format!("run --kernel '{}' --size {size} --repeat 2", file.display()), 0);
            assert_eq!(results.len(), variants);
            let is_right =
                |it: &serde_json::Value| it["status"] == "ok" && it["kernel"]["check"] == "reference";
            assert!(results.iter().all(is_right), "{results:?}");
        }
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn definitions_headers_and_templates_reach_the_compiler() {
    let results = with_source(SOURCE).results(RUN, 1);
    assert_eq!([&results[0]["status"], &results[1]["status"]], ["ok", "wrong"]);
    assert_noted(&results[1], &["out[1] is 3.0, not 2.0"]);
    assert!(results[0]["kernel"]["compiler"].as_str().unwrap().starts_with("NVRTC "));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_compile_error_has_the_compilers_words_and_pins_nothing() {
    let board = with_source(&SOURCE.replace("2 * in[i]", "2 * inn[i]"));
    board.run(&format!("{RUN} --freq min")).expect(2).says(&[
        "scale.toml",
        "scale.cu(16)",
        "\"inn\" is undefined",
    ]);
    fs::write(board.path("scale.cu"), SOURCE.replace("#ifndef", "#ifdef")).unwrap();
    board.run(RUN).expect(2).says(&["iostream", "#ifndef __CUDACC_RTC__"]);
    fs::write(board.path("scale.cu"), format!("#define FACTOR 2{SOURCE}")).unwrap();
    board.run(RUN).expect(2).says(&["with FACTOR=3", "#ifndef NAME"]);
    assert!(board.board_log("writes.log").is_empty());
}

#[test]
#[ignore = "needs NVRTC"]
fn a_kernel_that_stops_working_after_a_few_launches_is_wrong() {
    let lazy = "static __device__ unsigned calls; namespace mine {";
    let source = SOURCE.replace("namespace mine {", lazy).replace(
        "if (i < count) out[i] = times",
        "if (atomicAdd(&calls, 1) < 4096 && i < count) out[i] = times",
    );
    assert_noted(
        &with_source(&source).results("run --kernel scale.toml --repeat 8", 1)[0],
        &["as if it was never written"],
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn the_guides_file_works() {
    let guide = fs::read_to_string(repository("docs/guide.md")).unwrap();
    let section = guide.split("## Time a kernel of your own").nth(1).unwrap();
    let block = |language: &str| {
        section.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
    };
    let board = Machine::board("nano-2gb");
    fs::write(board.path("saxpy.cu"), block("cuda")).unwrap();
    fs::write(board.path("saxpy.toml"), block("toml")).unwrap();
    let command = block("sh").lines().next().unwrap().strip_prefix("jetbench ").unwrap();
    assert_eq!(board.results(&format!("{command} --freq min,max --size 999 --repeat 1"), 0).len(), 6);
}

#[test]
fn without_nvrtc_the_package_is_named() {
    let board = board(&[]);
    write(&board, &[("scale.ptx", "scale.cu")]);
    fs::write(board.path("scale.cu"), SOURCE).unwrap();
    let ran = crate::support::finish(board.jetbench(RUN).env_remove("CUDA_HOME"));
    // A PC with CUDA 10 has an NVRTC that suits a Nano, and it gets as far as the missing header.
    if !ran.stderr.contains("factor.cuh") {
        ran.expect(3).says(&["cuda-nvrtc-10-2", "PTX"]);
    }
}
