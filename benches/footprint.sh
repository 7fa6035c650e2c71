#!/usr/bin/env bash
# Prints what a minimal app costs with formwork and with each peer: crates, cold release build, stripped binary.
#
#   benches/footprint.sh            builds every app from nothing, which takes minutes each
#   benches/footprint.sh --check    only counts crates and type-checks, in your CARGO_TARGET_DIR if it is set
#
# With default features, each app extracts one struct through OpenAI. So does a second formwork app,
# with only the features that this needs. With no features none of these crates has an HTTP client,
# so each app does what is left, which its row names. No app is run.
set -euo pipefail

case "${1:-}" in
    "") only_check=false ;;
    --check) only_check=true ;;
    *) echo "usage: $0 [--check]" >&2; exit 2 ;;
esac

root=$(cd "$(dirname "$0")/.." && pwd)
apps=$(mktemp -d)
trap 'rm -rf "$apps"' EXIT

# The requirement that the speed comparison has for this peer.
version_of() {
    sed -n "s/^$1 = \(\".*\"\)$/\1/p" "$root/benches/peers/Cargo.toml"
}

# write_app DERIVES BODY DEPENDENCY...
write_app() {
    local derives=$1 body=$2
    shift 2
    mkdir -p src
    printf '%s\n' '[package]' 'name = "app"' 'edition = "2024"' '[workspace]' '[dependencies]' "$@" \
        'serde = { version = "1", features = ["derive"] }' \
        'tokio = { version = "1", features = ["macros", "rt"] }' > Cargo.toml
    cat > src/main.rs <<RUST
#[derive(Debug, serde::Serialize, serde::Deserialize, $derives)]
struct Contact {
    name: String,
    age: u32,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = std::io::read_to_string(std::io::stdin())?;
    println!("{:?}", $body);
    Ok(())
}
RUST
    # So that every app has the versions that the speed comparison measured.
    cp "$root/benches/peers/Cargo.lock" .
}

# row LABEL DERIVES BODY DEPENDENCY...
row() (
    label=$1
    shift
    cd "$(mktemp -d "$apps/app.XXXXXX")"
    write_app "$@"
    cargo fetch --quiet
    crates=$(cargo tree --edges normal,build --prefix none | awk '$1 != "app" { print $1, $2 }' | sort -u | wc -l)
    if $only_check; then
        cargo check --quiet
        echo "| $label | $((crates)) | not built | not built |"
        exit
    fi
    SECONDS=0
    # An empty wrapper turns off any compiler cache.
    RUSTC_WRAPPER="" cargo build --quiet --release --offline --target-dir target
    seconds=$SECONDS
    strip target/release/app
    megabytes=$(wc -c < target/release/app | awk '{ printf "%.1f", $1 / 1e6 }')
    echo "| $label | $((crates)) | $seconds s | $megabytes MB |"
    rm -rf target
)

schemars='schemars = "1"'
# rstructor's derive names this crate in the app.
serde_json='serde_json = "1"'
formwork="path = \"$root\""
rig="version = $(version_of rig)"
rstructor="version = $(version_of rstructor)"

echo "| app | crates | cold release build | stripped binary |"
echo "|---|---|---|---|"
extraction='formwork::Agent::new(formwork::model("openai:MODEL")?).run::<Contact>(text).await?.output'
row "formwork" schemars::JsonSchema "$extraction" "formwork = { $formwork }" "$schemars"
row "formwork, only \`rustls\`: the same app" schemars::JsonSchema "$extraction" \
    "formwork = { $formwork, default-features = false, features = [\"rustls\"] }" "$schemars"
row "rig" schemars::JsonSchema \
    'rig::extractor::ExtractorBuilder::<Contact>::new(rig::providers::openai::OpenAI::from_env()?.completion("MODEL"))
        .build().extract(text).await?.output' \
    "rig = { $rig }" "$schemars"
row "rstructor" rstructor::Instructor \
    'rstructor::LLMClient::extract::<Contact>(&rstructor::OpenAIClient::from_env()?, &text).await?' \
    "rstructor = { $rstructor }" "$serde_json"
row "formwork, no default features: repairs and checks a reply" schemars::JsonSchema \
    'formwork::Schema::<Contact>::of().parse(&text)?.value' \
    "formwork = { $formwork, default-features = false }" "$schemars"
row "rig, no default features: makes a schema and a message" schemars::JsonSchema \
    '(schemars::schema_for!(Contact), rig::message::Message::user(text))' \
    "rig = { $rig, default-features = false }" "$schemars"
row "rstructor, only \`derive\`: makes a schema" rstructor::Instructor \
    '(<Contact as rstructor::SchemaType>::schema().to_json(), text)' \
    "rstructor = { $rstructor, default-features = false, features = [\"derive\"] }" "$serde_json"
