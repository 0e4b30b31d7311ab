//! The hardware's limit on a rate, at the clocks that were measured.

use crate::bench::{Limit, NumberType, TensorType};
use crate::board::Board;
use crate::board::family::TensorRates;
use crate::gpu::Facts;
use crate::record::{Clock, Note, Roof};

/// `gpu` is None for work on the CPU, which on a Jetson shares the GPU's memory bus.
pub fn limit_per_s(limit: Limit, board: &Board, gpu: Option<&Facts>, clock: &Clock) -> Option<f64> {
    let bandwidth = || match gpu {
        Some(gpu) if !gpu.integrated => gpu.peak_bandwidth_bytes_per_s,
        _ => board.peak_bandwidth_bytes_per_s(clock.emc.as_ref().and_then(|emc| emc.measured_hz)),
    };
    let at_clock = |per_sm: u32| Some(f64::from(2 * gpu?.sms * per_sm) * clock.measured_hz? as f64);
    let operations = |number| at_clock(multiply_adds_per_sm(board, gpu?, number)?);
    match limit {
        Limit::Bandwidth => bandwidth(),
        Limit::MultiplyAdds(number) => operations(number),
        Limit::Roof(number, per_byte) => Some(operations(number)?.min(bandwidth()? * per_byte)),
        Limit::RoofInBytes(number, per_byte) => Some((operations(number)? / per_byte).min(bandwidth()?)),
        Limit::Tensor(kind) => at_clock(tensor_rate(&tensor_rates(board, gpu?), kind)?),
    }
}

pub fn roof(number: NumberType, board: &Board, gpu: Option<&Facts>, clock: &Clock) -> Option<Roof> {
    let of = |limit| limit_per_s(limit, board, gpu, clock);
    Some(Roof { bytes_per_s: of(Limit::Bandwidth)?, operations_per_s: of(Limit::MultiplyAdds(number))? })
}

/// What a reader needs to know to compare a rate of the tensor cores or of `dp4a` with its limit, or with the box.
pub fn explain(limit: Limit, board: &Board, gpu: &Facts) -> Vec<Note> {
    let rates = tensor_rates(board, gpu);
    let mut notes = Vec::new();
    match limit {
        Limit::Tensor(kind) if tensor_rate(&rates, kind).is_none() => notes.push(Note::UnknownLimit),
        Limit::Tensor(_) if !rates.only_through.is_empty() => {
            notes.push(Note::LimitOutOfReach(rates.only_through))
        }
        Limit::MultiplyAdds(number @ NumberType::I8x4)
            if multiply_adds_per_sm(board, gpu, number).is_none() =>
        {
            notes.push(Note::UnknownLimit);
        }
        _ => {}
    }
    if matches!(limit, Limit::Tensor(TensorType::I8)) && gpu.integrated {
        let advertised = board.family().and_then(|family| family.advertised.as_ref());
        notes.extend(advertised.map(|advertised| Note::Advertised(advertised.tops.clone())));
    }
    notes
}

/// The discrete GPUs' rates follow from the dense TFLOPS of the A100's and H100's data sheets.
fn tensor_rates(board: &Board, gpu: &Facts) -> TensorRates {
    match (board.family().filter(|_| gpu.integrated), gpu.compute_capability) {
        (Some(family), _) => family.tensor.clone(),
        (None, (8, 0)) => TensorRates::new([1024, 1024, 512, 2048], ""),
        (None, (9, 0)) => TensorRates::new([2048, 2048, 1024, 4096], "wgmma"),
        (None, _) => TensorRates::default(),
    }
}

fn tensor_rate(rates: &TensorRates, kind: TensorType) -> Option<u32> {
    match kind {
        TensorType::F16 | TensorType::F16F16 => rates.f16,
        TensorType::Bf16 => rates.bf16,
        TensorType::Tf32 => rates.tf32,
        TensorType::I8 => rates.i8,
    }
}

fn multiply_adds_per_sm(board: &Board, gpu: &Facts, number: NumberType) -> Option<u32> {
    let [f16x2, f32, f64, i32] = match board.family().filter(|_| gpu.integrated) {
        Some(family) => [family.lanes.f16x2, family.lanes.f32, family.lanes.f64, family.lanes.i32],
        None => of_discrete_gpu(gpu.compute_capability)?.map(Some),
    };
    match number {
        NumberType::F16x2 => f16x2.map(|packed| 2 * packed),
        NumberType::F32 => f32,
        NumberType::F64 => f64,
        NumberType::I32 => i32,
        // `dp4a` issues at the rate of an integer multiply-add, as measured on an H100.
        NumberType::I8x4 => i32.map(|lanes| 4 * lanes),
    }
}

/// Lanes for f16x2, f32, f64 and i32, from the throughput table of the CUDA C++ Programming Guide.
fn of_discrete_gpu(compute_capability: (u32, u32)) -> Option<[u32; 4]> {
    match compute_capability {
        (7, 0) => Some([64, 64, 32, 64]),
        (7, 5) => Some([64, 64, 2, 64]),
        (8, 0) => Some([128, 64, 32, 64]),
        (8, 6 | 9) => Some([64, 128, 2, 64]),
        (9, 0) => Some([128, 128, 64, 64]),
        _ => None,
    }
}
