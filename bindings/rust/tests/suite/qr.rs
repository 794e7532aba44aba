//! QR and least squares, with and without pivoting.

use gamhal::*;

use crate::support::*;

/// The solution and the residual norms, from the normal equations.
fn normal_solution(device: &Device, a: &Matrix, b: &Matrix) -> Result<(Matrix, Vec<f64>)> {
    let x = device.cholesky_solve_only(&product(&transposed(a), a), &product(&transposed(a), b))?;
    let residual = sum(b, -1.0, &product(a, &x));
    Ok((x, diagonal_of(&product(&transposed(&residual), &residual)).into_iter().map(f64::sqrt).collect()))
}

/// Two members of 3 × 2. The second has two equal columns.
fn pair() -> View<'static, f32> {
    let elements = &[1.0, 0.0, 0.0, 0.0, 2.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0];
    View::new(elements, Layout::col_major(3, 2).batched(2, 6)).unwrap()
}

fn right_sides() -> View<'static, f32> {
    View::new(&[2.0, 4.0, 3.0], Layout::col_major(3, 1).batched(2, 0)).unwrap()
}

#[test]
fn least_squares_solves_the_normal_equations() -> Outcome {
    let (device, mut random) = (device(), Random(8));
    let (a, b) = (random.matrix(12, 3), random.matrix(12, 2));
    let (x, norms) = normal_solution(&device, &a, &b)?;
    let plain = device.least_squares(&a, &b, Default::default())?;
    let pivoted = device.pivoted_least_squares(&a, &b, Default::default())?;
    for (found, residual_norm) in [(plain.x, plain.residual_norm), (pivoted.x, pivoted.residual_norm)] {
        assert_same(&found, &x);
        assert_near(&residual_norm, &norms);
    }
    Ok(())
}

#[test]
fn a_plan_gives_the_factors_and_applies_them() -> Outcome {
    let (device, mut random) = (device(), Random(9));
    let (a, b) = (random.matrix(7, 3), random.matrix(7, 2));
    let mut plan = QrPlan::create(&device, 7, 3, Default::default())?;
    let (mut qr, mut tau, mut q) = (device.upload(&a)?, DeviceMatrix::zeros(&device, 3, 1, 1)?, zeros(7, 7));
    plan.factor(&mut qr, &mut tau)?;
    plan.check()?;
    let factors = device.batched_qr(&a, Default::default())?;
    assert_same(&device.download(&qr)?, &factors.qr);
    assert_same(&device.download(&tau)?, &factors.tau);
    plan.form_q(&qr, &tau, &mut q)?;
    assert_same(&product(&q, &matrix(7, 3, |i, j| if i <= j { factors.qr[(i, j)] } else { 0.0 })), &a);
    for (transpose, factor) in [(Transpose::No, q.clone()), (Transpose::Yes, transposed(&q))] {
        let mut c = b.clone();
        plan.apply_q(&qr, &tau, &mut c, transpose)?;
        assert_same(&c, &product(&factor, &b));
    }
    let (mut x, mut norms) = (zeros(3, 2), [0.0; 2]);
    plan.least_squares(&qr, &tau, &mut b.clone(), &mut x, Some((&mut norms).into()))?;
    let expected = normal_solution(&device, &a, &b)?;
    assert_same(&x, &expected.0);
    assert_near(&norms, &expected.1);
    Ok(())
}

#[test]
fn a_dependent_column_is_named() -> Outcome {
    let device = device();
    let error = failure(device.least_squares(pair(), right_sides(), Default::default()), ErrorCode::RankDeficient);
    assert_eq!((error.member(), error.pivot()), (Some(1), Some(1)));
    let partial = device.least_squares(pair(), right_sides(), BatchOptions::default().partial(true))?;
    assert_within(&partial.x.as_slice()[..2], &[2.0, 2.0], 1e-6);
    assert_eq!([partial.status[0].code, partial.status[1].code], [None, Some(ErrorCode::RankDeficient)]);

    let mut plan = QrPlan::create(&device, 3, 2, QrOptions::default().batch(2))?;
    let (mut qr, mut tau) = (device.upload(pair())?, DeviceMatrix::zeros(&device, 2, 1, 2)?);
    plan.factor(&mut qr, &mut tau)?;
    plan.least_squares(
        &qr,
        &tau,
        &mut device.upload(right_sides())?,
        &mut DeviceMatrix::zeros(&device, 2, 1, 2)?,
        None,
    )?;
    assert_eq!(failure(plan.check(), ErrorCode::RankDeficient).call(), Some(1));
    assert_eq!(plan.member_status()?, partial.status);
    Ok(())
}

fn ranks(pivoting: &[Option<ColumnPivoting>]) -> Vec<Option<usize>> {
    pivoting.iter().map(|member| member.as_ref().map(|member| member.rank)).collect()
}

#[test]
fn pivoting_gives_either_solution() -> Outcome {
    let device = device();
    for (solution, expected) in
        [(SolutionKind::Basic, [2.0, 2.0, 2.0, 0.0]), (SolutionKind::MinimumNorm, [2.0, 2.0, 1.0, 1.0])]
    {
        let options = PivotedLeastSquaresOptions::default().solution(solution);
        let found = device.pivoted_least_squares(pair(), right_sides(), options)?;
        assert_within(found.x.as_slice(), &expected, 1e-6);
        assert_eq!(ranks(&found.pivoting), [Some(2), Some(1)]);

        let mut plan = PivotedQrPlan::create(&device, 3, 2, PivotedQrOptions::default().batch(2).solution(solution))?;
        let (mut qr, mut upper) = (device.upload(pair())?, Matrix::zeros(2, 2, 2)?);
        let (mut x, mut norms) = (Matrix::zeros(2, 1, 2)?, Matrix::zeros(1, 1, 2)?);
        plan.factor(&mut qr, Some(upper.view_mut()))?;
        assert_within(upper.as_slice(), &[1.0, 0.0, 0.0, 2.0, 1.0, 0.0, 1.0, 0.0], 1e-6);
        plan.least_squares(&qr, &mut device.upload(right_sides())?, &mut x, Some(norms.view_mut()))?;
        assert_within(x.as_slice(), &expected, 1e-6);
        assert_within(norms.as_slice(), &[3.0, 5.0], 1e-6);
        assert_eq!((plan.pivoting()?, plan.member_status()?, plan.check()), (found.pivoting, found.status, Ok(())));
    }
    Ok(())
}

#[test]
fn pivoting_honours_its_tolerance_and_marks_a_bad_member() -> Outcome {
    let (device, options) = (device(), PivotedLeastSquaresOptions::default().partial(true));
    let elements = [f64::NAN, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.001];
    let a = View::new(&elements, Layout::col_major(2, 2).batched(3, 4))?;
    let b = View::new(&[1.0], Layout::strided(2, 1, 0, 0).batched(3, 0))?;
    let found = device.pivoted_least_squares(a, b, options)?;
    assert_eq!(ranks(&found.pivoting), [None, Some(1), Some(2)]);
    assert_eq!(found.pivoting[1].as_ref().unwrap().permutation, [1, 0]);
    assert_eq!(found.status[0].code, Some(ErrorCode::NotFinite));

    let coarse = device.pivoted_least_squares(a, b, options.tolerance(0.1))?.pivoting;
    assert_eq!(ranks(&coarse), [None, Some(1), Some(1)]);
    let mut plan = PivotedQrPlan::create(&device, 2, 2, PivotedQrOptions::default().batch(3).tolerance(0.1))?;
    plan.factor(&mut device.upload(a)?, None)?;
    assert_eq!(plan.pivoting()?, coarse);
    Ok(())
}
