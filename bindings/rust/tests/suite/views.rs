//! That a view stays inside its memory, and names the elements that its layout says.

use gamhal::{CholeskyPlan, DeviceMatrix, ErrorCode, Layout, Matrix, View, ViewMut};

use crate::support::*;

/// The position in a slice of each element, in column-major order.
fn positions(layout: Layout) -> Vec<usize> {
    let [down, across, through] = layout.strides();
    let steps = |size: usize, stride: isize| (0..size.cast_signed()).map(move |index| index * stride);
    let offsets: Vec<isize> = steps(layout.batch(), through)
        .flat_map(|k| {
            steps(layout.cols(), across).flat_map(move |j| steps(layout.rows(), down).map(move |i| i + j + k))
        })
        .collect();
    let lowest = offsets.iter().copied().min().unwrap_or(0);
    offsets.iter().map(|offset| (offset - lowest).cast_unsigned()).collect()
}

fn random_layout(random: &mut Random) -> Layout {
    let [rows, cols, batch] = [(); 3].map(|()| random.below(4) as usize);
    let [down, across, through] =
        [7, 15, 41].map(|range| isize::try_from(i64::from(random.below(range)) - i64::from(range / 2)).unwrap());
    Layout::strided(rows, cols, down, across).batched(batch, through)
}

#[test]
fn any_layout_reads_its_elements_and_needs_just_their_span() -> Outcome {
    let (device, mut random) = (device(), Random(1));
    for _ in 0..500 {
        let layout = random_layout(&mut random);
        let positions = positions(layout);
        let memory = random.matrix(positions.iter().max().map_or(0, |last| last + 1), 1).into_vec();
        let expected: Vec<f64> = positions.iter().map(|&position| memory[position]).collect();
        let copy = device.download(&device.upload(View::new(&memory, layout)?)?)?;
        assert_eq!(copy.as_slice(), expected, "{layout}");
        if let Some(short) = memory.get(1..) {
            assert_refused(View::new(short, layout), "but the slice has");
        }
    }
    Ok(())
}

#[test]
fn an_output_writes_only_its_elements_and_is_refused_if_two_coincide() -> Outcome {
    let (device, mut random, mut written, mut coinciding) = (device(), Random(2), 0, 0);
    for _ in 0..500 {
        let layout = random_layout(&mut random);
        let positions = positions(layout);
        let mut source = Matrix::zeros(layout.rows(), layout.cols(), layout.batch())?;
        source.as_mut_slice().fill_with(|| random.real());
        let (mut memory, mut expected) = ([9.0; 128], [9.0; 128]);
        let outcome = device.download_into(&device.upload(&source)?, ViewMut::new(&mut memory, layout)?);
        let coincide = (1..positions.len()).any(|k| positions[..k].contains(&positions[k]));
        coinciding += usize::from(coincide);
        if coincide || outcome.is_err() {
            assert_refused(outcome, "overlaps itself");
        } else {
            positions.iter().zip(source.as_slice()).for_each(|(&position, &value)| expected[position] = value);
            written += usize::from(positions.len() > 1);
        }
        assert_eq!(memory, expected, "{layout}");
    }
    assert!(written > 50 && coinciding > 20, "{written} {coinciding}");
    Ok(())
}

#[test]
fn no_size_or_stride_wraps_into_bounds() {
    let (half, most) = (1_isize << (isize::BITS - 2), isize::MAX.cast_unsigned());
    for layout in [
        Layout::strided(5, 1, half, 1),
        Layout::strided(3, 3, half, half),
        Layout::strided(3, 3, half, -half),
        Layout::strided(3, 1, isize::MIN, 1),
        Layout::strided(2, 2, isize::MIN, isize::MIN),
        Layout::strided(2, 2, isize::MAX, isize::MAX).batched(2, 2),
        Layout::strided(2, 1, half / 2, 1),
        Layout::strided(usize::MAX, 1, 0, 0),
        Layout::col_major(usize::MAX, 2),
        Layout::col_major(most + 1, 0),
        Layout::row_major(most, most),
        Layout::col_major(1, 1).batched(usize::MAX, 0),
    ] {
        assert_refused(View::new(&[0.0; 4], layout), "beyond any memory");
        assert_refused(ViewMut::new(&mut [0.0; 4], layout), "beyond any memory");
    }
}

#[test]
fn the_stride_of_a_single_row_or_column_is_free() -> Outcome {
    let device = device();
    for free in [isize::MIN, -1, 0, isize::MAX] {
        let b = View::new(&[2.0, 8.0], Layout::strided(2, 1, 1, free).batched(1, free))?;
        assert_near(device.cholesky_solve_only(&diagonal(&[1.0, 4.0]), b)?.as_slice(), &[2.0, 2.0]);
        assert_eq!(device.download(&device.upload(b.transposed().block(0, 1, 1, 1)?)?)?.as_slice(), [8.0]);
    }
    Ok(())
}

#[test]
fn a_result_that_no_memory_could_hold_is_an_error() -> Outcome {
    let device = device();
    for n in [1 << 25, 1 << 40] {
        let ones = View::new(&[1.0], Layout::strided(n, n, 0, 0))?;
        failure(device.cholesky_lower(ones), ErrorCode::OutOfMemory);
        failure(Matrix::<f32>::zeros(n, n, 3), ErrorCode::OutOfMemory);
    }
    failure(DeviceMatrix::<f64>::zeros(&device, 1 << 40, 1 << 40, 1), ErrorCode::OutOfMemory);
    assert_refused(CholeskyPlan::<f64>::create(&device, usize::MAX, Default::default()), "n is");
    Ok(())
}

#[test]
fn parts_name_the_right_elements_on_either_side() -> Outcome {
    let (device, numbers) = (device(), (0..24).collect::<Vec<i32>>());
    let (layout, resident) = (Layout::col_major(3, 4).batched(2, 12), device.upload(&numbers)?);
    fn part(whole: View<i32>) -> gamhal::Result<View<i32>> {
        Ok(whole.members(1, 1)?.block(1, 2, 2, 2)?.transposed())
    }
    assert_eq!(device.download(part(resident.view().reshaped(layout)?)?)?.as_slice(), [19, 22, 20, 23]);
    assert_eq!(device.download(&device.upload(part(View::new(&numbers, layout)?)?)?)?.as_slice(), [19, 22, 20, 23]);
    let backwards = View::new(&numbers, Layout::strided(3, 4, -1, -3).batched(2, -12))?;
    assert_eq!(device.download(&device.upload(part(backwards)?)?)?.as_slice(), [4, 1, 3, 0]);

    let mut target = DeviceMatrix::zeros(&device, 2, 2, 2)?;
    device.upload_into(&[7, 8], target.view_mut().members(1, 1)?.transposed().block(0, 1, 2, 1)?)?;
    assert_eq!(device.download(&target)?.as_slice(), [0, 0, 0, 0, 0, 7, 0, 8]);
    Ok(())
}

#[test]
fn a_part_must_lie_inside() -> Outcome {
    let whole = View::new(&[0.0; 12], Layout::col_major(2, 3).batched(2, 6))?;
    for (i, j, rows, cols) in [(1, 0, 2, 1), (0, 3, 1, 1), (3, 0, 0, 0), (usize::MAX, 0, 2, 1), (0, 1, 1, usize::MAX)] {
        assert_refused(whole.block(i, j, rows, cols), "outside");
    }
    assert_refused(whole.members(1, 2), "outside");
    assert_refused(whole.members(usize::MAX, 1), "outside");
    assert!(whole.block(2, 3, 0, 0)?.layout().is_empty());

    assert_refused(View::from(&[0.0; 5]).reshaped(Layout::col_major(2, 3)), "needs 6");
    for not_a_column in
        [whole, View::new(&[0.0; 3], Layout::strided(2, 1, 2, 1))?, View::new(&[0.0], Layout::strided(4, 1, 0, 1))?]
    {
        assert_refused(not_a_column.reshaped(Layout::col_major(2, 1)), "adjacent");
    }
    Ok(())
}

#[test]
fn an_input_and_an_output_may_interleave() -> Outcome {
    let mut plan = CholeskyPlan::create(&device(), 2, Default::default())?;
    let (mut memory, every_other) = ([2.0, 0.0, 12.0, 0.0], Layout::strided(2, 1, 2, 1));
    let first = memory.as_mut_ptr();
    // SAFETY: one has the even elements and the other the odd ones, as two columns of a row-major array would.
    let (b, x) =
        unsafe { (View::from_raw_parts(first, every_other)?, ViewMut::from_raw_parts(first.add(1), every_other)?) };
    plan.factor_and_solve(&diagonal(&[1.0, 4.0]), b, x, None)?;
    assert_near(&memory, &[2.0, 2.0, 12.0, 3.0]);
    Ok(())
}

#[test]
#[should_panic(expected = "outside")]
fn an_index_does_not_run_into_the_next_column() {
    let _ = zeros(2, 2)[(2, 0)];
}
