# shellcheck shell=bash
# The package of jetbench 0.1.0, from this repository's history, for the upgrade that its users will make.

FIRST_RELEASE=5a0c682

# build_old_package FOLDER COMMIT: by that commit's own scripts, with today's compilers.
build_old_package() {
    local source=$1/source
    mkdir -p "$source"
    git -C "$REPOSITORY" cat-file -e "$2" || git -C "$REPOSITORY" fetch --unshallow || true
    git -C "$REPOSITORY" archive "$2" | tar -x -C "$source" ||
        die "commit $2 is not in this clone; git fetch --unshallow brings it"
    cp "$REPOSITORY"/cross/{tools,toolchain}.sh "$source/cross/"
    # Optimising would take four times as long, and the guest runs little of it.
    CARGO_TARGET_DIR=$source/target CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off \
        CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16 "$source/cross/package" --out "$1"
    rm -r "$source"
}

# Prints the path of the .deb.
first_release_deb() {
    local folder
    folder=$(cached first-release build_old_package "$FIRST_RELEASE")
    echo "$folder"/*.deb
}
