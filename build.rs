fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The store brings its own SQLite. If its symbols were exported, GDAL would call half of that
    // one and half of the system's, and crash on a GeoPackage.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg=-Wl,--exclude-libs,ALL");
    }
}
