//! The twelve materials of the Hoogenboom–Martin reactor, as XSBench tabulates them.

/// The nuclides of the small problem. Any further ones are in the fuel.
pub const SMALL: usize = 68;
pub const LARGE: usize = 355;

const FUEL: &[u32] = &[
    58, 59, 60, 61, 40, 42, 43, 44, 45, 46, 1, 2, 3, 7, 8, 9, 10, 29, 57, 47, 48, 0, 62, 15, 33,
    34, 52, 53, 54, 55, 56, 18, 23, 41,
];
const CLADDING: &[u32] = &[63, 64, 65, 66, 67];
const WATER: &[u32] = &[24, 41, 4, 5];
const VESSEL: &[u32] = &[
    19, 20, 21, 22, 35, 36, 37, 38, 39, 25, 27, 28, 29, 30, 31, 32, 26, 49, 50, 51, 11, 12, 13, 14,
    6, 16, 17,
];
const STEEL: &[u32] = &[19, 20, 21, 22, 35, 36, 37, 38, 39, 25, 49, 50, 51, 11, 12, 13, 14];

/// The share of the look-ups for each material after the fuel, which gets the rest.
const SHARES: [f64; 11] =
    [0.052, 0.275, 0.134, 0.154, 0.064, 0.066, 0.055, 0.008, 0.015, 0.025, 0.013];

/// The nuclides in each material.
pub fn compositions(nuclides: usize) -> Vec<Vec<u32>> {
    let fuel = FUEL.iter().copied().chain(SMALL as u32..nuclides as u32).collect();
    let mut all = vec![fuel, CLADDING.to_vec(), WATER.to_vec(), WATER.to_vec(), VESSEL.to_vec()];
    // Reflectors, plates and nozzles; then the two ends of the fuel assemblies.
    all.extend(vec![[WATER, STEEL].concat(); 5]);
    all.extend(vec![[WATER, CLADDING].concat(); 2]);
    all
}

/// The material for a number from 0 to 1.
#[inline]
pub fn pick(roll: f64) -> usize {
    let (mut limit, mut passed) = (0.0, 0);
    for share in SHARES {
        limit += share;
        passed += usize::from(roll >= limit);
    }
    if passed == SHARES.len() { 0 } else { passed + 1 }
}
