//! Text in a made-up language, whose words are as unevenly frequent as a novel's.

use fastrand::Rng;

const VOCABULARY: f64 = 20_000.0;
const SYLLABLES: [&str; 16] = [
    "a", "the", "lo", "min", "ra", "es", "tor", "i", "ken", "su", "dal", "o", "wi", "per", "né",
    "gha",
];

pub fn prose(bytes: usize) -> String {
    let mut rng = Rng::with_seed(1);
    let mut text = String::new();
    while text.len() < bytes {
        let words: Vec<_> = (0..rng.usize(4..20)).map(|_| word(&mut rng)).collect();
        let sentence = words.join(" ");
        text += &match rng.u8(..5) {
            0 => format!("“Oh, {sentence}!” "),
            1 => format!("So {sentence}.\n\n"),
            _ => format!("And {sentence}. "),
        };
    }
    text
}

/// By Zipf's law, the word of rank 100 is a tenth as frequent as that of rank 10.
fn word(rng: &mut Rng) -> String {
    let mut rank = VOCABULARY.powf(rng.f64()) as usize;
    let mut word = String::new();
    while rank > 0 {
        word += SYLLABLES[rank % SYLLABLES.len()];
        rank /= SYLLABLES.len();
    }
    word
}
