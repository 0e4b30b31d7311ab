//! The settings that only the service's owner can give.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::unistd::Uid;
use serde::Deserialize;

use crate::board::Instruments;
use crate::error::bad_input;
use crate::input::{Seconds, Size, read_text};
use crate::text::did_you_mean;

const KEYS: [&str; 8] =
    ["group", "user", "size_cap", "exec_limit", "boot_wait", "textfile", "meter", "marker_pin"];

#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// Left out: `jetbench`, if the machine has it.
    pub group: Option<String>,
    pub user: Option<String>,
    pub size_cap: Size,
    pub exec_limit: Seconds,
    pub boot_wait: Seconds,
    pub textfile: Option<PathBuf>,
    #[serde(flatten)]
    pub instruments: Instruments,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            group: None,
            user: None,
            size_cap: Size::Bytes(1 << 30),
            exec_limit: Seconds(6.0 * 3600.0),
            boot_wait: Seconds(120.0),
            textfile: None,
            instruments: Instruments::default(),
        }
    }
}

impl Settings {
    /// The defaults, where there is no file.
    pub fn read(path: &Path) -> Result<Self> {
        let file = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            file => file.with_context(|| format!("cannot read {}", path.display()))?,
        };
        // These choose whom the workers run as, and which bus and pin root writes to.
        if Uid::effective().is_root() && (file.uid() != 0 || file.mode() & 0o022 != 0) {
            return Err(bad_input!(
                "only root may be able to write {0}: `sudo chown root {0}; sudo chmod go-w {0}`",
                path.display()
            ));
        }
        Self::from_toml(&read_text(path)?).with_context(|| format!("settings {}", path.display()))
    }

    fn from_toml(text: &str) -> Result<Self> {
        let table: toml::Table = toml::from_str(text).map_err(|error| bad_input!("{error}"))?;
        if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.as_str())) {
            let hint = did_you_mean(key, KEYS);
            return Err(bad_input!("unknown key '{key}'{hint} (allowed: {})", KEYS.join(", ")));
        }
        let settings: Self = toml::from_str(text).map_err(|error| bad_input!("{error}"))?;
        let is_collected = |path: &Path| path.is_absolute() && path.to_string_lossy().ends_with(".prom");
        if !settings.textfile.as_deref().is_none_or(is_collected) {
            return Err(bad_input!("textfile needs the full path of a file whose name ends in .prom"));
        }
        match settings.size_cap {
            Size::Bytes(_) => Ok(settings),
            Size::Elements(_) | Size::Percent(_) => {
                Err(bad_input!("size_cap needs a unit, such as \"500MiB\""))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_file_shows_every_key_with_its_default() {
        let shipped = include_str!("../../../systemd/service.toml");
        let examples =
            shipped.lines().filter_map(|line| line.strip_prefix('#')).filter(|l| !l.starts_with(' '));
        let examples: Vec<_> = examples.collect();
        assert_eq!(examples.len(), KEYS.len());
        let (shown, default) = (Settings::from_toml(&examples.join("\n")).unwrap(), Settings::default());
        assert_eq!(shown.size_cap, default.size_cap);
        assert_eq!((shown.exec_limit, shown.boot_wait), (default.exec_limit, default.boot_wait));
        assert_ne!(shown.instruments, default.instruments);
    }

    #[test]
    fn a_slip_is_refused_by_name() {
        let problem = |text| Settings::from_toml(text).unwrap_err().to_string();
        assert!(problem("sizecap = \"1GiB\"").contains("did you mean 'size_cap'"));
        for slip in ["textfile = 'jetbench.prom'", "textfile = '/var/lib/node_exporter'"] {
            assert!(problem(slip).contains("ends in .prom"));
        }
        assert!(problem("size_cap = 500").contains("needs a unit"));
        assert!(problem("\nexec_limit = \"soon\"").contains("line 2"));
    }
}
