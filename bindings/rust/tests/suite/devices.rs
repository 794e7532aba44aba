//! Opening devices, and the ownership of what is made on them.

use std::thread;

use gamhal::*;

use crate::support::*;

#[test]
fn a_device_is_opened_by_name() -> Outcome {
    assert_eq!(Device::open("reference")?.name(), Device::reference()?.name());
    assert!(Device::reference()?.stream().is_null());
    for name in ["", "gpu", "cuda:", "cuda:-1", "cuda:0x", "CUDA"] {
        assert_refused(Device::open(name), "\"cuda:N\"");
    }
    assert_refused(Device::open_cuda(CudaOptions::default().copy_threads(0)), "copy_threads");
    assert_eq!(version(), env!("CARGO_PKG_VERSION"));
    Ok(())
}

#[test]
fn a_missing_gpu_gives_the_reason_and_names_the_reference() {
    let absent = format!("cuda:{}", cuda_device_count().unwrap_or(0));
    let message = failure(Device::open(&absent), ErrorCode::DeviceUnavailable).to_string();
    assert!(message.contains("device unavailable: ") && message.contains("\"reference\""), "{message}");
}

#[test]
fn handles_are_send_and_not_sync() {
    // For a type that is Sync both impls apply, and the call below does not compile.
    trait Only<Choice> {
        fn holds() {}
    }
    impl<T: Send> Only<u8> for T {}
    impl<T: Sync> Only<u16> for T {}
    macro_rules! require {
        ($($type:ty),*) => { $(<$type as Only<u8>>::holds(); <$type as Only<_>>::holds();)* };
    }
    require!(Device, DeviceMatrix<f32>, CholeskyPlan, RefinementPlan, QrPlan, PivotedQrPlan, DampedCholeskyPlan);
    require!(
        PivotedCholeskyPlan,
        SymmetricEigenPlan,
        ModelMatrixPlan,
        Design,
        FamilyPlan,
        PenaltyPlan,
        AlgebraPlan,
        Fit
    );

    fn shared<T: Send + Sync>() {}
    shared::<(Error, Matrix, View, ViewMut)>();
}

#[test]
fn plans_of_one_device_work_on_many_threads_after_it_is_dropped() -> Outcome {
    let (device, mut workers) = (device(), Vec::new());
    for seed in 0..4 {
        let mut random = Random(seed);
        let a = random.spd(9);
        let (mut plan, resident) = (CholeskyPlan::create(&device, 9, Default::default())?, device.upload(&a)?);
        workers.push(move || -> Outcome {
            for _ in 0..50 {
                let (b, mut x) = (random.matrix(9, 2), zeros(9, 2));
                plan.factor_and_solve(&resident, &b, &mut x, None)?;
                assert_same(&product(&a, &x), &b);
            }
            Ok(())
        });
    }
    drop(device);
    let running: Vec<_> = workers.into_iter().map(thread::spawn).collect();
    running.into_iter().try_for_each(|worker| worker.join().unwrap())
}

#[test]
fn memory_may_change_or_go_while_work_is_queued() -> Outcome {
    let (device, mut random) = (device(), Random(3));
    let (a, b) = (random.spd(40), random.matrix(40, 1));
    let mut plan = CholeskyPlan::create(&device, 40, Default::default())?;
    let (mut x, mut copy) = (DeviceMatrix::zeros(&device, 40, 1, 1)?, a.clone());
    plan.factor(&copy)?;
    copy.as_mut_slice().fill(f64::NAN);
    plan.solve(&device.upload(&b)?, &mut x)?;
    let _in_its_place = device.upload(&[f64::NAN; 40])?;
    drop(plan);
    assert_same(&product(&a, &device.download(&x)?), &b);
    Ok(())
}

#[test]
fn memory_of_another_device_is_refused() -> Outcome {
    for (owner, user) in [(device(), device()), (device(), Device::reference()?), (Device::reference()?, device())] {
        let mut foreign = owner.upload(&[4.0])?;
        let mut plan = CholeskyPlan::create(&user, 1, Default::default())?;
        assert_refused(plan.factor(&foreign), "a belongs to another Device");
        assert_refused(plan.lower(foreign.view_mut().block(0, 0, 1, 1)?), "another Device");
        assert_refused(user.download(foreign.view().reshaped(Layout::col_major(1, 1))?), "another Device");
        assert_refused(Design::create(&user, 1, &[Term::new("x").dense(&foreign)], Default::default()), "another");
    }
    Ok(())
}

#[test]
fn each_side_is_refused_where_the_other_is_needed() -> Outcome {
    let device = device();
    let resident = device.upload(&[4.0])?;
    assert_refused(device.cholesky_logdet(&resident), "HOST");
    assert_refused(device.upload(&resident), "HOST");
    assert_refused(device.download(&[4.0]), "DEVICE");
    assert_refused(device.upload_into(&[4.0], &mut [0.0]), "DEVICE");
    Ok(())
}

#[test]
fn a_device_pointer_is_used_as_it_is() -> Outcome {
    let device = device();
    let mut memory = device.upload(&[4.0, 2.0, -1.0, 2.0, 10.0, -1.0, 6.0, 12.0])?;
    let first = memory.view_mut().as_mut_ptr();
    // SAFETY: the two are apart in `memory`, which is next used on the same stream.
    let (a, b) = unsafe {
        let a = View::from_device_ptr(&device, first, Layout::strided(2, 2, 3, 1))?;
        (a, ViewMut::from_device_ptr(&device, first.wrapping_add(6), Layout::col_major(2, 1))?)
    };
    let mut plan = CholeskyPlan::create(&device, 2, Default::default())?;
    plan.factor(a)?;
    plan.solve_in_place(b)?;
    plan.check()?;
    assert_near(device.download(&memory)?.as_slice(), &[4.0, 2.0, -1.0, 2.0, 10.0, -1.0, 1.0, 1.0]);
    Ok(())
}

#[test]
fn a_new_matrix_shows_nothing_of_the_memory_that_it_reuses() -> Outcome {
    let device = device();
    drop(device.upload(&[7.0_f32; 600])?);
    assert_eq!(device.download(&DeviceMatrix::<f32>::zeros(&device, 10, 20, 3)?)?, Matrix::zeros(10, 20, 3)?);
    device.synchronize()?;
    device.release_workspace()?;
    assert_eq!(device.cached_bytes(), 0);
    Ok(())
}
