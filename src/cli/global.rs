//! The flags that every command takes.

use std::path::PathBuf;

use anyhow::Result;

use crate::input::Seconds;
use crate::record::store;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Every command")]
pub struct Global {
    /// How to print data; json is JSON Lines for records, perfetto is for traces, junit for verdicts, and prometheus for results
    #[arg(long, global = true, value_enum, ignore_case = true, default_value_t = Format::Table)]
    pub format: Format,
    /// Do it on that board, through your own ssh. Give it again for more boards, which all work at once
    #[arg(long, global = true, value_name = "USER@BOARD")]
    pub host: Option<String>,
    /// Cancel the work of each --host that is not done after this long, and go on without it
    #[arg(long, global = true, value_name = "TIME")]
    pub host_timeout: Option<Seconds>,
    /// Find /sys, /proc, /etc, /var/lib/nvpmodel and /run under this folder
    #[arg(long, global = true, env = "JETBENCH_SYSROOT", value_name = "DIR", default_value = "/")]
    pub sysroot: PathBuf,
    /// Where runs are logged [default: /var/lib/jetbench for root, else ~/.local/state/jetbench]
    #[arg(long, global = true, env = "JETBENCH_STATE_DIR", value_name = "DIR")]
    pub state_dir: Option<PathBuf>,
    /// The service's socket [default: /run/jetbench/socket]
    #[arg(long, global = true, env = "JETBENCH_SOCKET", value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// Say more: -v shows each case's parameters, -vv the elements of a failed check
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
    Markdown,
    // Chrome's JSON trace, for `show --trace` and `monitor`
    Perfetto,
    Junit,
    Prometheus,
}

impl Global {
    /// Where this process logs runs.
    pub fn own_state_dir(&self) -> Result<PathBuf> {
        self.state_dir.clone().map_or_else(store::default_state_dir, Ok)
    }
}
