//! Bad input is exit 2 before anything is pinned, and files are read as people save them.

use std::fs;

use super::{CHECK, FILE, PTX, RUN, board, floats, npy, write};
use crate::support::Machine;

#[track_caller]
fn assert_refused(board: &Machine, words: &[&str]) {
    board.run(&format!("{RUN} --freq min")).expect(2).says(&["scale.toml"]).says(words);
    assert_eq!((board.board_log("writes.log"), board.log_lines()), (vec![], vec![]));
}

#[test]
fn a_mistake_in_the_file_names_its_key_or_line() {
    let board = board(&[]);
    let many = format!("block = {:?}", (1..=65).collect::<Vec<_>>());
    let mistakes: [(&str, &str, &[&str]); 20] = [
        ("block", "blok", &["line 5", "unknown field `blok`"]),
        ("type = \"u32\"", "type = \"u33\"", &["line 12", "unknown type"]),
        ("\"scale\"", "\"scael\"", &["entry", "no 'scael'", "_Z5scalePfS_jj, plain"]),
        ("\"plain\"", "\"plan\"", &["check: entry", "plain"]),
        ("\"plain\"", "\"scale\"", &["check", "the kernel itself"]),
        ("scale.ptx", "gone.ptx", &["source", "cannot read", "gone.ptx"]),
        ("type = \"u32\"", "type = \"f32\"", &["argument 'count' is f32", "parameter 3", "i32 or u32"]),
        ("type = \"u32\"", "type = \"size_t\"", &["argument 'count' is u64"]),
        ("{ name = \"fault\"", "#", &["has 3", "takes 4 parameters"]),
        ("value = 0", "value = -1", &["argument 'fault': value: -1 does not fit u32"]),
        (", fill = \"index\"", "", &["argument 'in'", "needs `fill` or `file`"]),
        ("role = \"out\"", "fill = 0", &["check", "no buffer has role"]),
        (
            "block = 64",
            "block = [64, 512]",
            &["with block=512", "block: this GPU can't launch 512", "256 threads"],
        ),
        ("block = 64", "block = [16, 16]", &["block", "\"16, 16\""]),
        ("block = 64", &many, &["65 variants", "limit is 64"]),
        ("block = 64", "block = 64\nshared_bytes = 50000", &["shared_bytes", "49152"]),
        ("threads = \"size\"", "grid = \"1, 70000\"", &["grid", "65535"]),
        ("8 * size", "8 * sise", &["bytes", "'sise' is unknown", "size"]),
        ("[check]", "[define]\nTILE = [1, 2]\n[check]", &["define", "'TILE'"]),
        (CHECK, "against = \"file\"", &["argument 'out'", "`expect`"]),
    ];
    for (old, new, words) in mistakes {
        write(&board, &[(old, new)]);
        assert_refused(&board, words);
    }
}

#[test]
fn a_data_file_must_have_the_right_length_and_type() {
    let board = board(&[("fill = \"index\"", "file = \"in.npy\"")]);
    let data = floats((0..1000).map(|at| at as f32));
    for (bytes, words) in [
        (npy("<f4", "False", "999,", &data[4..]), "999 of f32, but `count` is 1000"),
        (npy("<i4", "False", "1000,", &data), "holds NumPy's '<i4', not f32"),
        (npy(">f4", "False", "1000,", &data), "big-endian"),
        (npy("<f4", "True", "10, 100", &data), "Fortran order"),
        (data.clone(), "is no .npy file"),
        (vec![0; (32 << 20) + 1], "limit of 32 MiB"),
    ] {
        fs::write(board.path("in.npy"), bytes).unwrap();
        assert_refused(&board, &["in.npy", words]);
    }
}

#[test]
fn ptx_that_is_too_new_or_too_large_is_refused() {
    let board = board(&[]);
    for (text, words) in [
        (
            PTX.replace(".version 6.5", ".version 8.4"),
            "Unsupported .version 8.4. PTX must be made by CUDA 10.2 or older",
        ),
        (PTX.replace("sm_53", "sm_87"), "for sm_53 or older"),
        (PTX.repeat(600), "limit of 1 MiB"),
    ] {
        fs::write(board.path("scale.ptx"), text).unwrap();
        assert_refused(&board, &["scale.ptx", words]);
    }
}

#[test]
fn what_cannot_go_with_a_kernel_says_so() {
    let board = board(&[]);
    board.run(&format!("{RUN} --device cpu")).expect(2).says(&["--device must be a GPU"]);
    board.run("run --kernel scale.ptx").expect(2).says(&["name the TOML file"]);
    board.run("soak --kernel scale.toml --on-reboot resume").expect(2).says(&["over a reboot"]);
    let too_large = &board.results(&format!("{RUN} --size 1GiB"), 3)[0];
    assert!(too_large["status"] == "skipped" && too_large["notes"].to_string().contains("--size"));
    let no_gpu = Machine::plain();
    write(&no_gpu, &[]);
    no_gpu.run(RUN).expect(3).says(&["the GPU can't be used"]);
}

#[test]
fn windows_files_c_types_and_a_plan_in_another_folder_work() {
    let board = board(&[]);
    let folder = board.path("my kernels");
    fs::create_dir(&folder).unwrap();
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let typed = FILE.replace("f32", "Float").replace("u32", "unsigned int").replace("\"index\"", "\"Index\"");
    fs::write(folder.join("My Scale.toml"), saved(&typed)).unwrap();
    fs::write(folder.join("scale.ptx"), saved(PTX)).unwrap();
    fs::write(folder.join("plan.toml"), "kernel = 'My Scale.toml'\nrepeat = 1").unwrap();
    let (result, clean) =
        (&board.results("run --plan 'my kernels/plan.toml'", 0)[0], &board.results(RUN, 0)[0]);
    assert_eq!(result["bench"], "kernel.my-scale");
    assert_eq!(result["kernel"]["source_sha256"], clean["kernel"]["source_sha256"]);
    board.run("exec --plan 'my kernels/plan.toml' -- true").expect(2).says(&["'kernel'"]);
}
