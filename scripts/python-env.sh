# For scripts in the repository's root folder to source: a virtual environment under target/ with the
# Python tools, first on the PATH. PYTHON names another interpreter to make it with.
target=$(mkdir -p "${CARGO_TARGET_DIR:-target}" && cd "${CARGO_TARGET_DIR:-target}" && pwd)
[ -x "$target/venv/bin/pip" ] || "${PYTHON:-python3}" -m venv "$target/venv"
PATH=$target/venv/bin:$PATH
pip install --quiet --requirement crates/python/requirements-dev.txt

# install_package PROFILE: builds the wheel with that cargo profile, and installs it.
install_package() {
    rm -rf "$target/wheels"
    maturin build --quiet --manifest-path crates/python/Cargo.toml --profile "$1" --out "$target/wheels"
    pip install --quiet --no-index --force-reinstall "$target"/wheels/redistinto-*-abi3-*.whl
}
