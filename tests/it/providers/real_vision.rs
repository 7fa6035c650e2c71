//! Against a real llama-server whose model has vision, at `LLAMA_CPP_BASE_URL`.

use formwork::Agent;
use schemars::JsonSchema;
use serde::Deserialize;

use super::*;

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Colour {
    Red,
    Green,
    Blue,
}

/// A bitmap of one colour, given as blue, green and red.
fn square(pixel: [u8; 3]) -> Attachment {
    const SIDE: u32 = 64;
    const HEADER: u32 = 54;
    const ONE_PLANE_OF_24_BITS: u32 = 24 << 16 | 1;

    let pixels = pixel.repeat((SIDE * SIDE) as usize);
    let size = HEADER + pixels.len() as u32;
    let header = [
        size,
        0,
        HEADER,
        40,
        SIDE,
        SIDE,
        ONE_PLANE_OF_24_BITS,
        0,
        0,
        0,
        0,
        0,
        0,
    ];
    let header = header.map(u32::to_le_bytes).concat();
    Attachment::bytes("image/bmp", [b"BM", &header[..], &pixels].concat())
}

#[tokio::test]
#[ignore = "needs a llama-server with vision"]
async fn the_model_sees_the_image() {
    let agent = Agent::new(formwork::model("llama.cpp:any").unwrap()).temperature(0.0);
    for (pixel, colour) in [([0, 0, 255], Colour::Red), ([255, 0, 0], Colour::Blue)] {
        let run = agent
            .run::<Colour>("What colour is this image?")
            .attach(square(pixel));
        assert_eq!(run.await.unwrap().output, colour);
    }
}
