//! fit and predict, on a balanced random effect, whose REML estimates have a closed form.

use std::panic::{self, AssertUnwindSafe};

use gamhal::*;

use crate::support::*;

const GROUPS: [i32; 12] = [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3];
/// The group means are 2, 4, 6 and 8. The mean squares are 1 within the groups, and 20 between them.
const Y: [f64; 12] = [1.0, 2.0, 3.0, 3.0, 4.0, 5.0, 5.0, 6.0, 7.0, 7.0, 8.0, 9.0];
const LAMBDA: f64 = 3.0 / 19.0;
const COEFFICIENTS: [f64; 5] = [5.0, -2.85, -0.95, 0.95, 2.85];

fn design(device: &Device) -> Design {
    let terms = [Term::new("intercept"), Term::new("group").marginal(Marginal::factor(&GROUPS, 4))];
    Design::create(device, 12, &terms, DesignOptions::default().tridiagonal(true)).unwrap()
}

fn dense() -> Matrix {
    matrix(12, 5, |i, j| f64::from(j == 0 || j == 1 + i / 3))
}

fn ridge() -> Penalty<'static> {
    Penalty::new("group", 1, &[1.0; 4])
}

fn fit_with(penalties: &[Penalty], options: FitOptions) -> Result<Fit> {
    fit(&mut design(&device()), Observations::new(&Y), penalties, options)
}

#[test]
fn reml_gives_the_analysis_of_variance() -> Outcome {
    for method in [Method::Reml, Method::FastReml] {
        let model = fit_with(&[ridge()], FitOptions::default().method(method))?;
        assert_within(&model.coefficients, &COEFFICIENTS, 1e-4);
        assert_within(&[model.lambda[0], model.scale, model.deviance], &[LAMBDA, 1.0, 8.15], 1e-4);
        let sums = [model.edf.iter().sum::<f64>(), model.test_edf.iter().sum()];
        assert_within(&sums, &[1.0 + 3.0 * 0.95, 1.0 + 3.0 * (1.9 - 0.95 * 0.95)], 1e-4);
        assert_eq!((model.observations, model.theta, model.dropped.len(), model.warnings.len()), (12, None, 0, 0));
    }
    Ok(())
}

#[test]
fn a_fixed_penalty_gives_weighted_ridge_regression() -> Outcome {
    let (device, x, mut random) = (device(), dense(), Random(16));
    let (w, offset) = (matrix(12, 1, |_, _| 2.0 + random.real()), random.matrix(12, 1));
    let (resident, mut design) = (device.upload(&Y)?, design(&device));
    let observations = Observations::new(&resident).prior_weights(&w).offset(&offset);
    let model = fit(&mut design, observations, &[ridge().lambda(2.0)], FitOptions::default().scale(3.0))?;

    let (weights, z) = (diagonal(w.as_slice()), matrix(12, 1, |i, _| Y[i] - offset[(i, 0)]));
    let gram = sandwich(&x, &weights, &x);
    let inverse = device.cholesky_solve_only(&sum(&gram, 2.0, &diagonal(&[0.0, 1.0, 1.0, 1.0, 1.0])), &identity(5))?;
    let (beta, covariance) = (product(&inverse, &sandwich(&x, &weights, &z)), sum(&inverse, 2.0, &inverse));
    assert_near(&model.coefficients, beta.as_slice());
    let (mut square, mut column, mut errors) = (zeros(5, 5), DeviceMatrix::zeros(&device, 12, 1, 1)?, [0.0; 12]);
    model.gram(&mut square)?;
    assert_same(&square, &gram);
    model.covariance(&mut square)?;
    assert_same(&square, &covariance);
    model.frequentist_covariance(&mut square)?;
    assert_same(&square, &sandwich(&inverse, &gram, &covariance));
    model.weights(&mut column)?;
    assert_same(&device.download(&column)?, &w);
    model.linear_predictor(&mut column)?;
    let eta = sum(&product(&x, &beta), 1.0, &offset);
    assert_same(&device.download(&column)?, &eta);

    let mut values = zeros(12, 1);
    predict(&mut design, &model, &mut values, PredictOptions::default().offset(&offset).standard_errors(&mut errors))?;
    assert_same(&values, &eta);
    assert_near(&errors.map(|error| error * error), &diagonal_of(&product(&product(&x, &covariance), &transposed(&x))));
    predict(&mut design, &model, &mut values, PredictOptions::default().only(0..1))?;
    assert_near(values.as_slice(), &[beta[(0, 0)]; 12]);
    assert_refused(
        predict(&mut self::design(&self::device()), &model, &mut values, Default::default()),
        "another Device",
    );
    Ok(())
}

#[test]
fn predictions_take_the_corrected_covariance() -> Outcome {
    let (mut design, x, mut corrected, mut errors) = (design(&device()), dense(), zeros(5, 5), [0.0; 12]);
    let model = fit(&mut design, Observations::new(&Y), &[ridge()], Default::default())?;
    model.corrected_covariance(&mut corrected)?;
    let options = PredictOptions::default().corrected(true).standard_errors(&mut errors);
    predict(&mut design, &model, &mut [0.0; 12], options)?;
    assert_near(&errors.map(|error| error * error), &diagonal_of(&product(&product(&x, &corrected), &transposed(&x))));
    let mut plain = zeros(5, 5);
    model.covariance(&mut plain)?;
    assert!(corrected[(1, 1)] > plain[(1, 1)] + 1e-3);
    Ok(())
}

#[test]
fn a_dependent_column_is_dropped_with_a_warning() -> Outcome {
    let (mut design, mut means) = (design(&device()), [0.0; 12]);
    let family = FamilySpec::new(Distribution::NegativeBinomial).theta(7.0);
    let model = fit(&mut design, Observations::new(&Y), &[], FitOptions::default().family(family))?;
    assert_eq!((model.theta, &model.dropped[..]), (Some(7.0), &[4][..]));
    let [warning] = &model.warnings[..] else { panic!("{:?}", model.warnings) };
    assert_eq!((warning.kind, &warning.columns), (WarningKind::DroppedColumns, &model.dropped));
    assert!(warning.message.contains("group"), "{}", warning.message);
    predict(&mut design, &model, &mut means, PredictOptions::default().response(true))?;
    assert_within(&means, &GROUPS.map(|group| f64::from(2 * group + 2)), 1e-6);
    Ok(())
}

#[test]
fn the_options_reach_the_fit() -> Outcome {
    let (plain, lambda) = (FitOptions::default, |options| fit_with(&[ridge()], options).map(|model| model.lambda[0]));
    assert!(lambda(plain().gamma(1.5))? > 1.1 * LAMBDA);
    assert!((lambda(plain().rho(0.5))? / LAMBDA - 1.0).abs() > 0.1);
    let independent: Vec<usize> = (1..12).collect();
    assert_within(&[lambda(plain().rho(0.5).series_starts(&independent))?], &[LAMBDA], 1e-4);
    failure(fit_with(&[ridge().start(1e3)], plain().max_iterations(1)), ErrorCode::NotConverged);
    assert_refused(lambda(plain().start(&[0.0; 2])), "start");
    let quasi = FamilySpec::new(Distribution::QuasiPoisson);
    failure(lambda(plain().family(quasi)), ErrorCode::InvalidArgument);
    lambda(plain().family(quasi).method(Method::FastReml))?;

    let halves = [Penalty::new("a", 1, &[1.0; 2]), Penalty::new("b", 3, &[1.0; 2]).shares(0)];
    assert_within(&fit_with(&halves, plain())?.lambda, &[LAMBDA; 2], 1e-4);
    assert_refused(fit_with(&[ridge().rank(5)], plain()), "rank");
    for zero in [plain().gamma(0.0), plain().scale(0.0), plain().max_iterations(0)] {
        assert_refused(lambda(zero), "is 0");
    }
    for zero in [ridge().rank(0), ridge().start(0.0)] {
        assert_refused(fit_with(&[zero], plain()), "is 0");
    }
    Ok(())
}

#[test]
fn progress_is_reported_and_may_use_the_device() -> Outcome {
    let (device, mut seen) = (device(), Vec::new());
    let options = FitOptions::default().progress(|now| {
        seen.push(now);
        device.download(&device.upload(&[now.score]).unwrap()).unwrap().as_slice() == [now.score]
    });
    let model = fit(&mut design(&device), Observations::new(&Y), &[ridge()], options)?;
    assert_within(&model.coefficients, &COEFFICIENTS, 1e-4);
    let [first, second, .., last] = seen[..] else { panic!("{seen:?}") };
    assert_eq!((first.iteration, second.iteration), (0, 1));
    assert!(last.score < first.score && last.gradient < first.gradient, "{seen:?}");
    Ok(())
}

#[test]
fn a_refusal_or_a_panic_in_progress_ends_the_fit_and_nothing_else() -> Outcome {
    let mut design = design(&device());
    let mut run = |options| fit(&mut design, Observations::new(&Y), &[ridge()], options);
    failure(run(FitOptions::default().progress(|_| false)), ErrorCode::NotConverged);
    let panicking = FitOptions::default().progress(|_| panic::resume_unwind(Box::new(17_u8)));
    let panic = panic::catch_unwind(AssertUnwindSafe(|| run(panicking))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&17_u8));
    assert_within(&run(Default::default())?.coefficients, &COEFFICIENTS, 1e-4);
    Ok(())
}
