//! The plans around the solve: the model matrix, the family, the penalties and plain algebra.

use gamhal::*;

use crate::support::*;

#[test]
fn model_matrix_products_match_plain_loops() -> Outcome {
    let (device, mut random) = (device(), Random(10));
    let (x, w, z, b, m) =
        (random.matrix(11, 4), random.matrix(11, 1), random.matrix(11, 1), random.matrix(4, 2), random.spd(4));
    let (weights, by_rows) = (diagonal(w.as_slice()), device.upload(&transposed(&x))?);
    let mut plan = ModelMatrixPlan::create(&device, 11, 4)?;
    for view in [x.view(), by_rows.view().transposed()] {
        let (mut xtwx, mut xtwz, mut fitted, mut column) = (zeros(4, 4), zeros(4, 1), zeros(11, 2), [0.0; 11]);
        for (first, rows) in [(0, 6), (6, 5)] {
            let arguments = GramArguments::new(&mut xtwx).weights(w.view().block(first, 0, rows, 1)?);
            let arguments = arguments.response(&z.as_slice()[first..][..rows], &mut xtwz).accumulate(first > 0);
            plan.gram(view.block(first, 0, rows, 4)?, arguments)?;
        }
        assert_same(&xtwx, &sandwich(&x, &weights, &x));
        assert_same(&xtwz, &sandwich(&x, &weights, &z));
        plan.gram(view, GramArguments::new(&mut xtwx))?;
        assert_same(&xtwx, &product(&transposed(&x), &x));
        for (given, used) in [(None, identity(11)), (Some(w.view()), weights.clone())] {
            plan.multiply_transposed(view, &z, &mut xtwz, given)?;
            assert_same(&xtwz, &sandwich(&x, &used, &z));
        }
        plan.multiply(view, &b, &mut fitted)?;
        assert_same(&fitted, &product(&x, &b));
        plan.leverages(view, &m, &mut column)?;
        assert_near(&column, &diagonal_of(&product(&product(&x, &m), &transposed(&x))));
    }
    plan.gram(&x, GramArguments::new(&mut DeviceMatrix::zeros(&device, 4, 4, 1)?).weights(&[f64::NAN; 11]))?;
    failure(plan.check(), ErrorCode::NotFinite);
    assert_refused(plan.gram(&x, GramArguments::new(&mut zeros(4, 4)).weights(&[0.0; 0])), "weights is 0 x 1");
    Ok(())
}

#[test]
fn each_output_of_a_family_is_its_own() -> Outcome {
    let mut plan = FamilyPlan::create(&device(), FamilySpec::new(Distribution::Poisson).link(Link::SquareRoot))?;
    // μ = 3² and μ′ = 6.
    let input = FamilyInput::new(&[3.0], &[2.0]).offset(&[1.0]).prior_weights(&[5.0]);
    let mut found = [[f64::NAN]; 12];
    let [w, z, deviance, mean, w_slope, score, mean_slope, start, pearson, skew, saturated, count] = &mut found;
    let rows = FamilyOutput::default().weights(w).response(z).mean(mean).weight_slopes(w_slope).scores(score);
    let sums = rows.deviance(deviance).pearson(pearson).skew(skew).saturated(saturated).observations(count);
    plan.evaluate(input, sums.mean_slopes(mean_slope).start(start))?;
    let (found, log_3) = (found.concat(), 3_f64.ln());
    assert_near(&found[..7], &[20.0, 1.0, 10.0 * (6.0 - 3.0 * log_3), 9.0, 0.0, -20.0, 6.0]);
    assert!(((found[7] + 1.0).powi(2) - 3.0).abs() < 0.5, "the start is {}", found[7]);
    assert_near(&found[8..], &[20.0, -6.0 / 9.0, 5.0 * (3.0 * log_3 - 3.0 - 6_f64.ln()), 1.0]);

    let mut w = [0.0];
    plan.evaluate(input.information(Information::Observed), FamilyOutput::default().weights(&mut w))?;
    assert_near(&w, &[5.0 * (2.0 + 6.0 / 9.0)]);
    plan.check()
}

#[test]
fn a_family_has_its_parameters() -> Outcome {
    let (device, mut out) = (device(), [0.0]);
    let (counts, tweedie) = (FamilySpec::new(Distribution::NegativeBinomial), FamilySpec::new(Distribution::Tweedie));
    let (eta, normal) = ([4_f64.ln()], FamilyInput::new(&[0.0], &[0.0]));
    for (family, variance) in [(counts.theta(2.0), 12.0), (tweedie.power(1.5), 8.0)] {
        let mut plan = FamilyPlan::create(&device, family)?;
        plan.evaluate(FamilyInput::new(&[1.0], &eta), FamilyOutput::default().weights(&mut out))?;
        assert_near(&out, &[16.0 / variance]);
        assert_eq!(plan.link(), Link::Log);
    }
    let mut plan = FamilyPlan::create(&device, Default::default())?;
    plan.evaluate(normal.scale(3.0), FamilyOutput::default().saturated(&mut out))?;
    assert_near(&out, &[-0.5 * (3.0 * std::f64::consts::TAU).ln()]);
    assert_refused(plan.evaluate(normal.scale(0.0), Default::default()), "scale is 0");
    assert_refused(FamilyPlan::create(&device, counts.theta(0.0)), "theta is 0");
    assert_refused(FamilyPlan::create(&device, tweedie.power(0.0)), "power is 0");
    Ok(())
}

#[test]
fn penalties_match_plain_loops() -> Outcome {
    let mut random = Random(11);
    let (block, xtwx, inverse) = (random.spd(2), random.spd(4), random.spd(4));
    let first = matrix(4, 4, |i, j| if i >= 2 && j >= 2 { block[(i - 2, j - 2)] } else { 0.0 });
    let second = diagonal(&[0.0, 3.0, 5.0, 0.0]);
    let blocks = [PenaltyBlock::matrix(2, &block), PenaltyBlock::diagonal(1, &[3.0, 5.0])];
    let mut plan = PenaltyPlan::create(&device(), 4, &blocks)?;

    let (mut hessian, mut in_place, mut traces, mut edf) = (zeros(4, 4), xtwx.clone(), [0.0; 2], [0.0; 4]);
    plan.hessian(&xtwx, &[2.0, 7.0], &mut hessian)?;
    plan.hessian_in_place(&mut in_place, &[2.0, 7.0])?;
    assert_same(&hessian, &sum(&sum(&xtwx, 2.0, &first), 7.0, &second));
    assert_same(&in_place, &hessian);
    plan.traces(&inverse, &mut traces)?;
    assert_near(&traces, &[first, second].map(|s| diagonal_of(&product(&inverse, &s)).iter().sum()));
    plan.edf(&inverse, &xtwx, &mut edf)?;
    assert_near(&edf, &diagonal_of(&product(&inverse, &xtwx)));
    plan.check()
}

#[test]
fn algebra_matches_plain_loops() -> Outcome {
    let (device, mut random) = (device(), Random(12));
    let (a, b, c, square) = (random.matrix(3, 2), random.matrix(3, 2), random.matrix(3, 2), random.matrix(2, 2));
    let (mut plan, mut out, mut dots) = (AlgebraPlan::create(&device)?, c.clone(), [0.0; 2]);
    plan.multiply(&a, &square, &mut out, ProductOptions::default().alpha(3.0).accumulate(true))?;
    assert_same(&out, &sum(&c, 3.0, &product(&a, &square)));

    let terms = Combination::default().a(&a).b(&b).alpha(2.0).beta(5.0);
    let expected = matrix(3, 2, |i, j| 2.0 * a[(i, j)] * b[(i, j)] + 5.0 * c[(i, j)]);
    plan.combine(terms.c(&c).root(true), &mut out)?;
    assert_same(&out, &matrix(3, 2, |i, j| expected[(i, j)].max(0.0).sqrt()));
    let mut resident = device.upload(&c)?;
    plan.combine_in_place(terms, &mut resident)?;
    assert_same(&device.download(&resident)?, &expected);
    assert_refused(plan.combine_in_place(terms.c(&c), &mut resident), "have a c");

    plan.dots(&a, Some(b.view()), &mut dots)?;
    assert_near(&dots, &diagonal_of(&product(&transposed(&a), &b)));
    plan.check()
}
