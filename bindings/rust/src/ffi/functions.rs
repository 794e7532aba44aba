//! The header's functions. One is `safe` if its argument types alone keep the C contract. That includes that a struct's
//! `size` is the one that `Default` gave it.

use std::ffi::c_char;

use super::structs::*;
use super::{Input, Output, gamhal_buffer, gamhal_device, gamhal_fitted, gamhal_plan};

functions! {
    safe fn gamhal_version() -> *const c_char;
    safe fn gamhal_last_message() -> *const c_char;
    safe fn gamhal_last_error(out: &mut gamhal_error) -> i32;
    safe fn gamhal_cuda_device_count(out: &mut i64) -> i32;
    unsafe fn gamhal_open_cuda(options: &gamhal_cuda_options, out: &mut *mut gamhal_device) -> i32;
    #[cfg(feature = "reference")]
    safe fn gamhal_open_reference(out: &mut *mut gamhal_device) -> i32;
    unsafe fn gamhal_device_destroy(device: *mut gamhal_device) -> ();
    safe fn gamhal_device_name(device: &gamhal_device) -> *const c_char;
    safe fn gamhal_device_stream(device: &gamhal_device) -> u64;
    safe fn gamhal_device_cached_bytes(device: &gamhal_device) -> i64;
    safe fn gamhal_device_synchronize(device: &mut gamhal_device) -> i32;
    safe fn gamhal_device_release_workspace(device: &mut gamhal_device) -> i32;
    safe fn gamhal_buffer_create(
        device: &mut gamhal_device, element: i32, rows: i64, cols: i64, batch: i64, out: &mut *mut gamhal_buffer,
    ) -> i32;
    safe fn gamhal_buffer_view(buffer: &gamhal_buffer) -> *const gamhal_view;
    unsafe fn gamhal_buffer_destroy(buffer: *mut gamhal_buffer) -> ();
    safe fn gamhal_upload(device: &mut gamhal_device, source: &Input, target: &Output) -> i32;
    safe fn gamhal_download(device: &mut gamhal_device, source: &Input, target: &Output) -> i32;
    safe fn gamhal_cholesky_solve(
        device: &mut gamhal_device, a: &Input, b: &Input, x: &Output, logdet: &mut f64,
    ) -> i32;
    safe fn gamhal_cholesky_solve_only(device: &mut gamhal_device, a: &Input, b: &Input, x: &Output) -> i32;
    safe fn gamhal_cholesky_logdet(device: &mut gamhal_device, a: &Input, logdet: &mut f64) -> i32;
    safe fn gamhal_cholesky_lower(device: &mut gamhal_device, a: &Input, lower: &Output) -> i32;
    safe fn gamhal_iterative_refinement_cholesky_solve(
        device: &mut gamhal_device, a: &Input, b: &Input, x: &Output, options: &gamhal_refinement_options,
        report: &mut gamhal_refinement_report,
    ) -> i32;
    unsafe fn gamhal_batched_cholesky(
        device: &mut gamhal_device, a: &Input, lower: &Output, logdet: &Output, options: &gamhal_batch_options,
        status: *mut gamhal_member_status,
    ) -> i32;
    unsafe fn gamhal_batched_cholesky_solve(
        device: &mut gamhal_device, a: &Input, b: &Input, x: &Output, logdet: &Output, options: &gamhal_batch_options,
        status: *mut gamhal_member_status,
    ) -> i32;
    unsafe fn gamhal_batched_qr(
        device: &mut gamhal_device, a: &Input, qr: &Output, tau: &Output, options: &gamhal_batch_options,
        status: *mut gamhal_member_status,
    ) -> i32;
    unsafe fn gamhal_least_squares(
        device: &mut gamhal_device, a: &Input, b: &Input, x: &Output, residual_norm: &Output,
        options: &gamhal_batch_options, status: *mut gamhal_member_status,
    ) -> i32;
    unsafe fn gamhal_plan_destroy(plan: *mut gamhal_plan) -> ();
    safe fn gamhal_plan_check(plan: &mut gamhal_plan) -> i32;
    unsafe fn gamhal_plan_member_status(plan: &mut gamhal_plan, status: *mut gamhal_member_status, count: i64) -> i32;
    safe fn gamhal_cholesky_plan_create(
        device: &mut gamhal_device, element: i32, n: i64, batch: i64, options: &gamhal_batch_options,
        out: &mut *mut gamhal_plan,
    ) -> i32;
    safe fn gamhal_cholesky_plan_factor(plan: &mut gamhal_plan, a: &Input) -> i32;
    safe fn gamhal_cholesky_plan_factor_in_place(plan: &mut gamhal_plan, a: &Output) -> i32;
    safe fn gamhal_cholesky_plan_solve(plan: &mut gamhal_plan, b: &Input, x: &Output) -> i32;
    safe fn gamhal_cholesky_plan_solve_lower(plan: &mut gamhal_plan, b: &Input, x: &Output, transpose: i32) -> i32;
    safe fn gamhal_cholesky_plan_logdet(plan: &mut gamhal_plan, logdet: &Output) -> i32;
    safe fn gamhal_cholesky_plan_factor_and_solve(
        plan: &mut gamhal_plan, a: &Input, b: &Input, x: &Output, logdet: Option<&Output>,
    ) -> i32;
    safe fn gamhal_cholesky_plan_lower(plan: &mut gamhal_plan, lower: &Output) -> i32;
    safe fn gamhal_cholesky_plan_inverse(plan: &mut gamhal_plan, inverse: &Output) -> i32;
    safe fn gamhal_cholesky_plan_reciprocal_condition(plan: &mut gamhal_plan, out: &Output) -> i32;
    safe fn gamhal_refinement_plan_create(device: &mut gamhal_device, n: i64, out: &mut *mut gamhal_plan) -> i32;
    safe fn gamhal_refinement_plan_solve(
        plan: &mut gamhal_plan, a: &Input, b: &Input, x: &Output, options: &gamhal_refinement_options,
        report: &mut gamhal_refinement_report,
    ) -> i32;
    safe fn gamhal_qr_plan_create(
        device: &mut gamhal_device, element: i32, m: i64, n: i64, batch: i64, options: &gamhal_batch_options,
        out: &mut *mut gamhal_plan,
    ) -> i32;
    safe fn gamhal_qr_plan_factor(plan: &mut gamhal_plan, a: &Output, tau: &Output) -> i32;
    safe fn gamhal_qr_plan_apply_q(plan: &mut gamhal_plan, qr: &Input, tau: &Input, c: &Output, transpose: i32) -> i32;
    safe fn gamhal_qr_plan_form_q(plan: &mut gamhal_plan, qr: &Input, tau: &Input, q: &Output) -> i32;
    safe fn gamhal_qr_plan_least_squares(
        plan: &mut gamhal_plan, qr: &Input, tau: &Input, b: &Output, x: &Output, residual_norm: Option<&Output>,
    ) -> i32;
    safe fn gamhal_model_matrix_plan_create(
        device: &mut gamhal_device, max_rows: i64, p: i64, out: &mut *mut gamhal_plan,
    ) -> i32;
    safe fn gamhal_model_matrix_plan_gram(
        plan: &mut gamhal_plan, x: &Input, weights: Option<&Input>, response: Option<&Input>, xtwx: &Output,
        xtwz: Option<&Output>, accumulate: i32,
    ) -> i32;
    safe fn gamhal_model_matrix_plan_multiply(plan: &mut gamhal_plan, x: &Input, b: &Input, out: &Output) -> i32;
    safe fn gamhal_model_matrix_plan_multiply_transposed(
        plan: &mut gamhal_plan, x: &Input, r: &Input, out: &Output, weights: Option<&Input>,
    ) -> i32;
    safe fn gamhal_model_matrix_plan_leverages(plan: &mut gamhal_plan, x: &Input, inverse: &Input, out: &Output) -> i32;
    safe fn gamhal_bin(
        device: &mut gamhal_device, columns: &Input, options: &gamhal_bin_options, values: &mut *mut gamhal_buffer,
        indices: &mut *mut gamhal_buffer, rounded: &mut i32,
    ) -> i32;
    unsafe fn gamhal_design_create(
        device: &mut gamhal_device, rows: i64, terms: *const gamhal_term, count: i64, options: &gamhal_design_options,
        out: &mut *mut gamhal_plan,
    ) -> i32;
    safe fn gamhal_design_shape(plan: &mut gamhal_plan, rows: &mut i64, cols: &mut i64, terms: &mut i64) -> i32;
    safe fn gamhal_design_term(
        plan: &mut gamhal_plan, term: i64, name: &mut *const c_char, first: &mut i64, count: &mut i64,
    ) -> i32;
    safe fn gamhal_design_gram(
        plan: &mut gamhal_plan, weights: Option<&Input>, response: Option<&Input>, xtwx: &Output, xtwz: Option<&Output>,
        accumulate: i32, off_diagonal: Option<&Input>,
    ) -> i32;
    safe fn gamhal_design_multiply(
        plan: &mut gamhal_plan, b: &Input, out: &Output, only: Option<&gamhal_term_range>,
    ) -> i32;
    safe fn gamhal_design_multiply_transposed(
        plan: &mut gamhal_plan, r: &Input, out: &Output, weights: Option<&Input>, off_diagonal: Option<&Input>,
    ) -> i32;
    safe fn gamhal_design_leverages(
        plan: &mut gamhal_plan, inverse: &Input, out: &Output, only: Option<&gamhal_term_range>,
    ) -> i32;
    safe fn gamhal_family_plan_create_from_spec(
        device: &mut gamhal_device, family: &gamhal_family_spec, out: &mut *mut gamhal_plan,
    ) -> i32;
    safe fn gamhal_family_plan_link(plan: &mut gamhal_plan, out: &mut i64) -> i32;
    safe fn gamhal_family_plan_evaluate_with(
        plan: &mut gamhal_plan, arguments: &gamhal_family_arguments, extras: &gamhal_family_extras,
    ) -> i32;
    safe fn gamhal_algebra_plan_create(device: &mut gamhal_device, out: &mut *mut gamhal_plan) -> i32;
    safe fn gamhal_algebra_plan_multiply(
        plan: &mut gamhal_plan, alpha: f64, a: &Input, b: &Input, out: &Output, accumulate: i32,
    ) -> i32;
    safe fn gamhal_algebra_plan_combine(
        plan: &mut gamhal_plan, alpha: f64, a: Option<&Input>, b: Option<&Input>, beta: f64, c: Option<&Input>,
        out: &Output, root: i32,
    ) -> i32;
    safe fn gamhal_algebra_plan_dots(plan: &mut gamhal_plan, a: &Input, b: Option<&Input>, out: &Output) -> i32;
    unsafe fn gamhal_penalty_plan_create_with_diagonals(
        device: &mut gamhal_device, p: i64, blocks: *const gamhal_penalty, count: i64, out: &mut *mut gamhal_plan,
    ) -> i32;
    safe fn gamhal_penalty_plan_hessian(plan: &mut gamhal_plan, xtwx: &Input, lambda: &Input, out: &Output) -> i32;
    safe fn gamhal_penalty_plan_traces(plan: &mut gamhal_plan, inverse: &Input, out: &Output) -> i32;
    safe fn gamhal_penalty_plan_edf(plan: &mut gamhal_plan, inverse: &Input, xtwx: &Input, out: &Output) -> i32;
    safe fn gamhal_damped_cholesky_plan_create(
        device: &mut gamhal_device, n: i64, options: &gamhal_damping_options, out: &mut *mut gamhal_plan,
    ) -> i32;
    safe fn gamhal_damped_cholesky_plan_factor(
        plan: &mut gamhal_plan, a: &Input, damping: &mut f64, damped_logdet: &mut f64,
    ) -> i32;
    safe fn gamhal_damped_cholesky_plan_solve(plan: &mut gamhal_plan, b: &Input, x: &Output) -> i32;
    safe fn gamhal_pivoted_cholesky_plan_create(
        device: &mut gamhal_device, n: i64, options: &gamhal_pivoting_options, out: &mut *mut gamhal_plan,
    ) -> i32;
    unsafe fn gamhal_pivoted_cholesky_plan_factor(
        plan: &mut gamhal_plan, a: &Input, lower: Option<&Output>, rank: &mut i64, permutation: *mut i64,
    ) -> i32;
    safe fn gamhal_pivoted_cholesky_plan_solve(plan: &mut gamhal_plan, b: &Input, x: &Output) -> i32;
    safe fn gamhal_pivoted_cholesky_plan_logdet(plan: &mut gamhal_plan, logdet: &mut f64) -> i32;
    safe fn gamhal_pivoted_cholesky_plan_inverse(plan: &mut gamhal_plan, inverse: &Output) -> i32;
    unsafe fn gamhal_pivoted_least_squares(
        device: &mut gamhal_device, a: &Input, b: &Input, x: &Output, residual_norm: &Output, rank: *mut i64,
        permutation: *mut i64, options: &gamhal_pivoted_qr_options, status: *mut gamhal_member_status,
    ) -> i32;
    safe fn gamhal_pivoted_qr_plan_create(
        device: &mut gamhal_device, element: i32, m: i64, n: i64, batch: i64, options: &gamhal_pivoted_qr_options,
        out: &mut *mut gamhal_plan,
    ) -> i32;
    safe fn gamhal_pivoted_qr_plan_factor(plan: &mut gamhal_plan, a: &Output, upper: Option<&Output>) -> i32;
    safe fn gamhal_pivoted_qr_plan_least_squares(
        plan: &mut gamhal_plan, qr: &Input, b: &Output, x: &Output, residual_norm: Option<&Output>,
    ) -> i32;
    unsafe fn gamhal_pivoted_qr_plan_pivoting(plan: &mut gamhal_plan, rank: *mut i64, permutation: *mut i64) -> i32;
    safe fn gamhal_symmetric_eigen(
        device: &mut gamhal_device, a: &Input, values: &Output, vectors: Option<&Output>,
        options: &gamhal_symmetric_eigen_options,
    ) -> i32;
    safe fn gamhal_symmetric_eigen_plan_create(
        device: &mut gamhal_device, n: i64, options: &gamhal_symmetric_eigen_options, out: &mut *mut gamhal_plan,
    ) -> i32;
    safe fn gamhal_symmetric_eigen_plan_decompose(
        plan: &mut gamhal_plan, a: &Input, values: &Output, vectors: Option<&Output>,
    ) -> i32;
    unsafe fn gamhal_fit(
        design: &mut gamhal_plan, y: &Input, prior_weights: Option<&Input>, offset: Option<&Input>,
        penalties: *const gamhal_fit_penalty, count: i64, options: &gamhal_fit_options, out: &mut *mut gamhal_fitted,
    ) -> i32;
    unsafe fn gamhal_fitted_destroy(fitted: *mut gamhal_fitted) -> ();
    safe fn gamhal_fitted_summary(fitted: &mut gamhal_fitted, out: &mut gamhal_fit_summary) -> i32;
    safe fn gamhal_fitted_warning(fitted: &mut gamhal_fitted, index: i64, out: &mut gamhal_fit_warning) -> i32;
    safe fn gamhal_fitted_get(fitted: &mut gamhal_fitted, part: i32, out: &Output) -> i32;
    safe fn gamhal_predict(
        design: &mut gamhal_plan, fitted: &mut gamhal_fitted, options: &gamhal_predict_options, values: &Output,
        standard_errors: Option<&Output>,
    ) -> i32;
}
