//! The symmetric solvers.

use gamhal::*;

use crate::support::*;

/// Three members, of which the second fails at its second pivot.
const BATCH: [f32; 12] = [4.0, 2.0, 2.0, 10.0, 1.0, 2.0, 2.0, 1.0, 1.0, 0.0, 0.0, 4.0];

fn batch() -> View<'static, f32> {
    View::new(&BATCH, Layout::col_major(2, 2).batched(3, 4)).unwrap()
}

#[test]
fn one_call_solves_from_the_lower_triangle() -> Outcome {
    let (device, mut random) = (device(), Random(4));
    for n in [0, 1, 7, 33] {
        let (a, b) = (random.spd(n), random.matrix(n, 3));
        let lower = device.cholesky_lower(&a)?;
        assert_same(&product(&lower, &transposed(&lower)), &a);
        let expected = 2.0 * diagonal_of(&lower).iter().map(|pivot| pivot.ln()).sum::<f64>();

        let by_rows = matrix(n, n, |i, j| if i <= j { a[(i, j)] } else { f64::NAN });
        let half = View::new(by_rows.as_slice(), Layout::row_major(n, n))?;
        let (x, logdet) = device.cholesky_solve(half, &b)?;
        assert_same(&product(&a, &x), &b);
        assert_same(&device.cholesky_solve_only(half, &b)?, &x);
        assert_near(&[logdet, device.cholesky_logdet(half)?], &[expected; 2]);
    }
    Ok(())
}

#[test]
fn a_failure_is_typed() {
    let device = device();
    let error = failure(device.cholesky_logdet(&diagonal(&[1.0, 2.0, -1.0])), ErrorCode::NotPositiveDefinite);
    assert_eq!((error.pivot(), error.member(), error.call(), error.native()), (Some(2), None, None, None));
    assert!(Box::<dyn std::error::Error>::from(error).to_string().contains("pivot 3 (counting from 1)"));
    failure(device.cholesky_solve(&identity(2), &[1.0, f64::NAN]), ErrorCode::NotFinite);
    assert_refused(device.cholesky_solve(&identity(2), &[1.0; 3]), "b is 3 x 1");
    assert_refused(device.cholesky_solve(&zeros(2, 3), &[1.0; 2]), "square");
}

#[test]
fn a_bad_member_fails_a_batch_unless_it_is_partial() -> Outcome {
    let (device, partial) = (device(), BatchOptions::default().partial(true));
    let error = failure(device.batched_cholesky(batch(), Default::default()), ErrorCode::NotPositiveDefinite);
    assert_eq!((error.member(), error.pivot()), (Some(1), Some(1)));
    assert_eq!(device.batched_cholesky(batch().members(2, 1)?, Default::default())?.status, [MemberStatus::default()]);

    let factors = device.batched_cholesky(batch(), partial)?;
    assert_within(&factors.lower.as_slice()[..4], &[2.0, 1.0, 0.0, 3.0], 1e-6);
    let b = View::new(&[6.0, 12.0], Layout::col_major(2, 1).batched(3, 0))?;
    let solved = device.batched_cholesky_solve(batch(), b, partial)?;
    assert_within(&[solved.x[(0, 0, 0)], solved.x[(1, 0, 2)]], &[1.0, 3.0], 1e-6);
    assert!(factors.lower[(0, 0, 1)].is_nan() && solved.x[(0, 0, 1)].is_nan());
    for (status, logdet) in [(factors.status, factors.logdet), (solved.status, solved.logdet)] {
        assert_eq!(status.iter().map(MemberStatus::is_ok).collect::<Vec<_>>(), [true, false, true]);
        assert_eq!((status[1].code, status[1].pivot), (Some(ErrorCode::NotPositiveDefinite), Some(1)));
        assert_within(&[logdet[0], logdet[2]], &[36_f64.ln(), 4_f64.ln()], 1e-6);
    }
    Ok(())
}

#[test]
fn fast_accuracy_reaches_the_library() {
    let (device, one, fast) = (device(), identity(1), BatchOptions::default().accuracy(Accuracy::Fast));
    assert_refused(device.batched_cholesky(&one, fast), "fp32");
    assert_refused(device.batched_cholesky_solve(&one, &one, fast), "fp32");
    assert_refused(device.batched_qr(&one, fast), "fp32");
    assert_refused(device.least_squares(&one, &one, fast), "fp32");
    assert_refused(
        CholeskyPlan::<f64>::create(&device, 1, CholeskyOptions::default().accuracy(Accuracy::Fast)),
        "fp32",
    );
    assert_refused(QrPlan::<f64>::create(&device, 1, 1, QrOptions::default().accuracy(Accuracy::Fast)), "fp32");
}

#[test]
fn a_plan_gives_all_that_follows_from_its_factor() -> Outcome {
    let (device, mut random) = (device(), Random(5));
    let (a, b) = (random.spd(6), random.matrix(6, 2));
    let mut plan = CholeskyPlan::create(&device, 6, Default::default())?;
    let (mut x, mut lower, mut inverse, mut numbers) = (zeros(6, 2), zeros(6, 6), zeros(6, 6), [0.0; 2]);
    assert_refused(plan.solve(&b, &mut x), "call factor first");

    plan.factor_and_solve(&device.upload(&a)?, &b, &mut x, Some((&mut numbers[..1]).into()))?;
    assert_same(&product(&a, &x), &b);
    plan.logdet(&mut numbers[1..])?;
    assert_near(&numbers, &[device.cholesky_logdet(&a)?; 2]);
    plan.inverse(&mut inverse)?;
    assert_same(&product(&a, &inverse), &identity(6));
    plan.lower(&mut lower)?;
    for (transpose, factor) in [(Transpose::No, lower.clone()), (Transpose::Yes, transposed(&lower))] {
        plan.solve_lower(&b, &mut x, transpose)?;
        assert_same(&product(&factor, &x), &b);
        let mut resident = device.upload(&b)?;
        plan.solve_lower_in_place(&mut resident, transpose)?;
        assert_same(&device.download(&resident)?, &x);
    }

    let mut both = a.clone();
    plan.factor_in_place(&mut both)?;
    assert_same(&both, &matrix(6, 6, |i, j| if i >= j { lower[(i, j)] } else { a[(i, j)] }));
    x = b.clone();
    plan.solve_in_place(&mut x)?;
    assert_same(&product(&a, &x), &b);
    plan.factor(&diagonal(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]))?;
    plan.reciprocal_condition(&mut numbers[..1])?;
    assert_near(&numbers[..1], &[1.0]);
    Ok(())
}

#[test]
fn a_queued_failure_comes_from_check_or_from_a_host_output() -> Outcome {
    let device = device();
    let mut plan = CholeskyPlan::create(&device, 2, CholeskyOptions::default().batch(3))?;
    plan.factor(View::new(&BATCH, Layout::col_major(2, 2).batched(3, 0))?)?;
    plan.factor(batch())?;
    let error = failure(plan.check(), ErrorCode::NotPositiveDefinite);
    assert_eq!((error.call(), error.member(), error.pivot()), (Some(1), Some(1), Some(1)));
    plan.check()?;
    assert_eq!(plan.member_status()?.iter().map(|status| status.pivot).collect::<Vec<_>>(), [None, Some(1), None]);
    failure(plan.logdet(&mut [0.0; 3]), ErrorCode::NotPositiveDefinite);
    Ok(())
}

#[test]
fn refinement_reaches_fp64_and_honours_its_options() -> Outcome {
    let (device, mut random, plain) = (device(), Random(6), RefinementOptions::default());
    let (a, b) = (random.spd(20), random.matrix(20, 2));
    let solve = |options| device.iterative_refinement_cholesky_solve(&a, &b, options);
    let (x, report) = solve(plain)?;
    assert_same(&product(&a, &x), &b);
    assert!(matches!(report.route, RefinementRoute::OneProduct | RefinementRoute::SplitProducts), "{report:?}");
    assert_eq!((report.fallback, report.logdet), (None, None));
    assert!(report.backward_error < 1e-15 && report.relative_residual < 1e-13, "{report:?}");
    assert!(solve(plain.tolerance(1e-4))?.1.steps < report.steps);
    assert_eq!(solve(plain.start(RefinementRoute::Fp64))?.1.fallback, Some(FallbackReason::Requested));
    assert_eq!(solve(plain.max_steps(1))?.1.route, RefinementRoute::Fp64);
    failure(solve(plain.max_steps(1).fallback(false)), ErrorCode::NotConverged);
    assert_refused(solve(plain.tolerance(0.0)), "tolerance is 0");
    assert_refused(solve(plain.max_steps(0)), "max_steps is 0");

    let mut resident = DeviceMatrix::zeros(&device, 20, 2, 1)?;
    let report = RefinementPlan::create(&device, 20)?.solve(&a, &b, &mut resident, plain.logdet(true))?;
    assert_same(&device.download(&resident)?, &x);
    assert_eq!(report.fallback, Some(FallbackReason::LogdetWanted));
    assert_near(report.logdet.as_slice(), &[device.cholesky_logdet(&a)?]);
    Ok(())
}

#[test]
fn damping_takes_the_first_value_that_suffices() -> Outcome {
    let (device, a, options) = (device(), diagonal(&[4.0, -2.0]), DampingOptions::default().first(0.5).growth(3.0));
    let mut plan = DampedCholeskyPlan::create(&device, 2, options)?;
    let factor = plan.factor(&a)?;
    assert_near(&[factor.damping, factor.damped_logdet], &[1.5, 10_f64.ln()]);
    let (mut b, mut x) = ([20.0, 3.0], [0.0; 2]);
    plan.solve(&b, &mut x)?;
    plan.solve_in_place(&mut b)?;
    assert_near(&[x, b].concat(), &[2.0, 3.0, 2.0, 3.0]);
    failure(DampedCholeskyPlan::create(&device, 2, options.most(0.6))?.factor(&a), ErrorCode::NotPositiveDefinite);
    for zero in [options.first(0.0), options.growth(0.0), options.most(0.0)] {
        assert_refused(DampedCholeskyPlan::create(&device, 2, zero), "is 0");
    }
    Ok(())
}

#[test]
fn pivoting_drops_the_dependent_rows() -> Outcome {
    let (device, mut out) = (device(), zeros(3, 3));
    let mut plan = PivotedCholeskyPlan::create(&device, 3, Default::default())?;
    let pivoting = plan.factor(&diagonal(&[4.0, 0.0, 16.0]), Some(out.view_mut()))?;
    assert_eq!((pivoting.rank, pivoting.permutation), (2, vec![0, 2, 1]));
    assert_same(&out, &diagonal(&[2.0, 4.0, 0.0]));
    plan.inverse(&mut out)?;
    assert_same(&out, &diagonal(&[0.25, 0.0, 0.0625]));
    let (mut b, mut x) = ([4.0, 5.0, 32.0], [9.0; 3]);
    plan.solve(&b, &mut x)?;
    plan.solve_in_place(&mut b)?;
    assert_near(&[&x[..], &b, &[plan.logdet()?]].concat(), &[1.0, 0.0, 2.0, 1.0, 0.0, 2.0, 64_f64.ln()]);

    let close = matrix(3, 3, |i, j| if i == j { 1.0 } else { 0.999 });
    assert_eq!(plan.factor(&close, None)?.rank, 3);
    let mut coarse = PivotedCholeskyPlan::create(&device, 3, PivotingOptions::default().tolerance(0.1))?;
    assert_eq!(coarse.factor(&close, None)?.rank, 1);
    Ok(())
}

#[test]
fn eigenpairs_satisfy_their_equation() -> Outcome {
    let (device, a, only) = (device(), Random(7).spd(5), SymmetricEigenOptions::default().values_only(true));
    let SymmetricEigen { values, vectors: Some(vectors), .. } = device.symmetric_eigen(&a, Default::default())? else {
        panic!("no vectors")
    };
    assert_same(&sandwich(&vectors, &a, &vectors), &diagonal(&values));
    let alone = device.symmetric_eigen(&a, only)?;
    assert!(alone.vectors.is_none());
    assert_near(&alone.values, &values);
    assert_refused(device.symmetric_eigen(&[1.0; 3], only), "square");

    let (mut first, mut second, mut v) = ([0.0; 5], [0.0; 5], zeros(5, 5));
    SymmetricEigenPlan::create(&device, 5, Default::default())?.decompose(&a, &mut first, Some(v.view_mut()))?;
    SymmetricEigenPlan::create(&device, 5, only)?.decompose(&a, &mut second, None)?;
    assert_same(&v, &vectors);
    assert_near(&[first, second].concat(), &values.repeat(2));
    Ok(())
}
