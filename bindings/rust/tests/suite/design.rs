//! Design and bin, against the matrix that the terms describe.

use gamhal::*;

use crate::support::*;

const ROWS: usize = 6;
const BINS: [i32; ROWS] = [1, 3, 2, 2, 1, 3];
const LEVELS: [i32; ROWS] = [2, 1, 1, 2, 2, 2];

/// A design that uses every part of a term, and its X.
fn example(device: &Device) -> Result<(Design, Matrix)> {
    let mut random = Random(13);
    let (table, dense, by, z) =
        (random.matrix(3, 2), random.matrix(ROWS, 2), random.matrix(ROWS, 1), random.matrix(2, 1));
    let (resident, v) = (device.upload(&BINS)?, [1.0, 1.0]);
    let (smooth, factor) = (Marginal::table(&resident, &table), Marginal::factor(&LEVELS, 2));
    let terms = [
        Term::new("intercept"),
        Term::new("linear").dense(&dense),
        Term::new("tensor").marginal(smooth).marginal(factor.sum_to_zero(true)).multiplier(&by),
        Term::new("reflected").marginal(smooth).reflector(&v),
        Term::new("constrained").marginal(smooth).constraint(&z),
    ];
    let options = DesignOptions::default().index_base(1).dropped(&[1]).tridiagonal(true);
    let x = matrix(ROWS, 6, |i, j| {
        let basis = |column| table[(BINS[i].cast_unsigned() as usize - 1, column)];
        let contrast = by[(i, 0)] * if LEVELS[i] == 1 { 1.0 } else { -1.0 };
        let constrained = basis(0) * z[(0, 0)] + basis(1) * z[(1, 0)];
        [1.0, dense[(i, 1)], contrast * basis(0), contrast * basis(1), -basis(0), constrained][j]
    });
    Ok((Design::create(device, ROWS, &terms, options)?, x))
}

#[test]
fn a_design_is_the_matrix_of_its_terms() -> Outcome {
    let (mut design, x) = example(&device())?;
    assert_eq!((design.rows(), design.cols(), design.terms().len()), (ROWS, 6, 5));
    let tensor = &design.terms()[2];
    assert_eq!((tensor.name.as_str(), tensor.first, tensor.count), ("tensor", 2, 2));

    let (m, mut out, mut column) = (Random(14).spd(6), zeros(ROWS, 6), [0.0; ROWS]);
    let some = product(&x, &diagonal(&[0.0, 1.0, 1.0, 1.0, 0.0, 0.0]));
    for (only, part) in [(None, x), (Some(1..3), some)] {
        design.multiply(&identity(6), &mut out, only.clone())?;
        assert_same(&out, &part);
        design.leverages(&m, &mut column, only)?;
        assert_near(&column, &diagonal_of(&product(&product(&part, &m), &transposed(&part))));
    }
    assert_refused(design.multiply(&m, &mut out, Some(std::ops::Range { start: 2, end: 1 })), "only");
    assert_refused(design.multiply(&m, &mut out, Some(4..6)), "has 5");
    design.check()
}

#[test]
fn a_design_takes_tridiagonal_weights() -> Outcome {
    let ((mut design, x), mut random) = (example(&device())?, Random(15));
    let (w, off, z) = (random.matrix(ROWS, 1), random.matrix(ROWS - 1, 1), random.matrix(ROWS, 1));
    let weights = matrix(ROWS, ROWS, |i, j| match i.abs_diff(j) {
        0 => w[(i, 0)],
        1 => off[(i.min(j), 0)],
        _ => 0.0,
    });
    let (mut xtwx, mut xtwz) = (identity(6), zeros(6, 1));
    design
        .gram(GramArguments::new(&mut xtwx).weights(&w).response(&z, &mut xtwz).accumulate(true), Some(off.view()))?;
    assert_same(&xtwx, &sum(&identity(6), 1.0, &sandwich(&x, &weights, &x)));
    assert_same(&xtwz, &sandwich(&x, &weights, &z));
    design.multiply_transposed(&x, &mut xtwx, Some(w.view()), Some(off.view()))?;
    assert_same(&xtwx, &sandwich(&x, &weights, &x));
    Ok(())
}

#[test]
fn a_bad_term_is_named() {
    let create = |term| Design::create(&device(), ROWS, &[term], Default::default());
    assert_refused(create(Term::new("site").marginal(Marginal::factor(&BINS, 3))), "site");
    assert_refused(create(Term::new("short").dense(&[1.0; 2])), "short");
    assert_refused(create(Term::new("a\0b")), "NUL");
}

#[test]
fn binning_finds_the_distinct_rows() -> Outcome {
    let (device, column) = (device(), [3.0, 1.0, 3.0, 1.2]);
    let exact = device.bin(&column, Default::default())?;
    let coarse = device.bin(&device.upload(&column)?, BinOptions::default().bins(2))?;
    assert_eq!((exact.rounded, coarse.rounded), (false, true));
    assert_eq!(device.download(&exact.values)?.as_slice(), [1.0, 1.2, 3.0]);
    assert_eq!(device.download(&exact.indices)?.as_slice(), [2, 0, 2, 1]);
    assert_eq!(device.download(&coarse.indices)?.as_slice(), [1, 0, 1, 0]);
    assert_refused(device.bin(&column, BinOptions::default().bins(0)), "bins is 0");
    failure(device.bin(&[1.0, f64::NAN], Default::default()), ErrorCode::NotFinite);
    Ok(())
}
