//! Finds the toolkit's libraries, which a board may lack or keep off the library path.

use std::path::{Path, PathBuf};
use std::{env, fs};

use libloading::Library;

/// The Nano has CUDA 10, and no supported board has an older one.
const OLDEST_CUDA: u32 = 10;

/// Each copy of `lib{name}` that suits the driver, the best first. Those that are taken stay loaded.
pub fn libraries(name: &str, driver_version: u32) -> impl Iterator<Item = (PathBuf, &'static Library)> {
    let folders = folders();
    let paths = file_names(name, driver_version).into_iter().flat_map(move |name| {
        let elsewhere = folders.iter().map(|folder| folder.join(&name)).filter(|path| path.exists());
        [PathBuf::from(&name)].into_iter().chain(elsewhere).collect::<Vec<_>>()
    });
    paths.filter_map(|path| open(&path).map(|library| (path, library)))
}

fn open(path: &Path) -> Option<&'static Library> {
    // SAFETY: NVIDIA's libraries are made to be opened at run time.
    unsafe { Library::new(path) }.ok().map(|library| &*Box::leak(Box::new(library)))
}

/// A library opens its helpers by bare name. Off the library path, that works only if they are open already.
pub fn open_helpers(library: &Path, prefix: &str) {
    for helper in children(library.parent().unwrap_or(library), prefix) {
        open(&helper);
    }
}

/// The release that a driver belongs to, as a package's name has it: `10-2`.
pub fn package_suffix(driver_version: u32) -> String {
    format!("{}-{}", driver_version / 1000, driver_version % 1000 / 10)
}

/// Sonames, best first. They carry the minor version up to CUDA 11, and none may be of a later CUDA than the driver.
fn file_names(name: &str, driver_version: u32) -> Vec<String> {
    let (newest, driver_minor) = (driver_version / 1000, driver_version % 1000 / 10);
    let of_major = |major: u32| match major {
        12.. => vec![format!("lib{name}.so.{major}")],
        _ => {
            let own = (major == newest).then_some(driver_minor);
            let others = (0..=8).rev().filter(|&minor| Some(minor) != own);
            own.into_iter().chain(others).map(|minor| format!("lib{name}.so.{major}.{minor}")).collect()
        }
    };
    (OLDEST_CUDA..=newest).rev().flat_map(of_major).collect()
}

/// Where toolkits, conda and pip put libraries, off the library path.
pub fn folders() -> Vec<PathBuf> {
    let from_environment =
        |names: [&'static str; 2]| names.into_iter().filter_map(env::var_os).map(PathBuf::from);
    let toolkits = from_environment(["CUDA_HOME", "CUDA_PATH"])
        .chain(["/usr/local", "/opt"].into_iter().flat_map(|parent| children(Path::new(parent), "cuda")));
    let mut folders: Vec<_> = toolkits
        .flat_map(|toolkit| ["lib64", "lib", "extras/CUPTI/lib64"].map(|lib| toolkit.join(lib)))
        .collect();

    let prefixes = from_environment(["VIRTUAL_ENV", "CONDA_PREFIX"])
        .chain(env::home_dir().map(|home| home.join(".local")))
        .chain(["/usr/local", "/usr", "/opt/conda"].map(PathBuf::from));
    for lib in prefixes.filter(|prefix| prefix.is_absolute()).map(|prefix| prefix.join("lib")) {
        let packages = children(&lib, "python3").into_iter().flat_map(|python| children(&python, ""));
        let wheels = packages.flat_map(|packages| children(&packages.join("nvidia"), "cu"));
        folders.extend(wheels.map(|wheel| wheel.join("lib")));
        folders.push(lib);
    }
    folders.retain(|folder| folder.is_absolute());
    folders
}

fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_drivers_own_release_is_tried_first() {
        assert_eq!(file_names("cupti", 10020)[0], "libcupti.so.10.2");
        assert_eq!(file_names("cupti", 11040)[..2], ["libcupti.so.11.4", "libcupti.so.11.8"]);
        assert_eq!(file_names("cupti", 13000)[..3], ["libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8"]);
    }
}
