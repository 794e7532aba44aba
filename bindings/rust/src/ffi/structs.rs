//! The header's structs.

use std::ffi::{c_char, c_void};

use super::{Input, Output};

pub type ProgressCallback = unsafe extern "C" fn(*mut c_void, *const gamhal_fit_progress) -> i32;
pub type SumCallback = unsafe extern "C" fn(*mut c_void, *mut f64, i64) -> i32;

structs! {
    sized gamhal_error {
        size: i64,
        code: i64,
        member: i64,
        pivot: i64,
        call: i64,
        native: i64,
    }

    plain gamhal_member_status {
        code: i64,
        pivot: i64,
    }

    sized gamhal_cuda_options {
        size: i64,
        ordinal: i64,
        has_stream: i64,
        stream: u64,
        kernels: i64,
        copy_threads: i64,
        has_cache_bytes: i64,
        cache_bytes: i64,
    }

    plain gamhal_view {
        data: *const c_void,
        r#type: i32,
        space: i32,
        rows: i64,
        cols: i64,
        batch: i64,
        row_stride: i64,
        col_stride: i64,
        batch_stride: i64,
    }

    sized gamhal_refinement_options {
        size: i64,
        tolerance: f64,
        max_steps: i64,
        no_fallback: i64,
        logdet: i64,
        start: i64,
    }

    sized gamhal_refinement_report {
        size: i64,
        route: i64,
        fallback: i64,
        steps: i64,
        backward_error: f64,
        relative_residual: f64,
        has_logdet: i64,
        logdet: f64,
    }

    sized gamhal_batch_options {
        size: i64,
        accuracy: i64,
    }

    sized gamhal_bin_options {
        size: i64,
        bins: i64,
    }

    sized gamhal_marginal<'a> {
        size: i64,
        indices: Option<&'a Input<'a>>,
        table: Option<&'a Input<'a>>,
        levels: i64,
        sum_to_zero: i64,
    }

    sized gamhal_term<'a> {
        size: i64,
        name: *const c_char,
        dense: Option<&'a Input<'a>>,
        marginals: *const gamhal_marginal<'a>,
        marginal_count: i64,
        multiplier: Option<&'a Input<'a>>,
        reflector: Option<&'a Input<'a>>,
        constraint: Option<&'a Input<'a>>,
    }

    sized gamhal_design_options {
        size: i64,
        index_base: i64,
        dropped: *const i64,
        dropped_count: i64,
        tridiagonal: i64,
    }

    plain gamhal_term_range {
        first: i64,
        count: i64,
    }

    sized gamhal_family_spec {
        size: i64,
        distribution: i64,
        link: i64,
        theta: f64,
        power: f64,
    }

    sized gamhal_family_arguments<'a> {
        size: i64,
        y: Option<&'a Input<'a>>,
        eta: Option<&'a Input<'a>>,
        prior_weights: Option<&'a Input<'a>>,
        offset: Option<&'a Input<'a>>,
        weights: Option<&'a Output<'a>>,
        response: Option<&'a Output<'a>>,
        deviance: Option<&'a Output<'a>>,
        mean: Option<&'a Output<'a>>,
        weight_slopes: Option<&'a Output<'a>>,
    }

    sized gamhal_family_extras<'a> {
        size: i64,
        observed: i64,
        scale: f64,
        scores: Option<&'a Output<'a>>,
        mean_slopes: Option<&'a Output<'a>>,
        start: Option<&'a Output<'a>>,
        pearson: Option<&'a Output<'a>>,
        skew: Option<&'a Output<'a>>,
        saturated: Option<&'a Output<'a>>,
        observations: Option<&'a Output<'a>>,
    }

    sized gamhal_penalty<'a> {
        size: i64,
        first: i64,
        matrix: Option<&'a Input<'a>>,
        diagonal: Option<&'a Input<'a>>,
    }

    sized gamhal_damping_options {
        size: i64,
        first: f64,
        growth: f64,
        most: f64,
    }

    sized gamhal_pivoting_options {
        size: i64,
        has_tolerance: i64,
        tolerance: f64,
    }

    sized gamhal_pivoted_qr_options {
        size: i64,
        solution: i64,
        has_tolerance: i64,
        tolerance: f64,
    }

    sized gamhal_symmetric_eigen_options {
        size: i64,
        values_only: i64,
    }

    sized gamhal_fit_penalty<'a> {
        size: i64,
        name: *const c_char,
        first: i64,
        matrix: Option<&'a Input<'a>>,
        rank: i64,
        has_lambda: i64,
        lambda: f64,
        start: f64,
        has_shares: i64,
        shares: i64,
    }

    sized gamhal_fit_progress {
        size: i64,
        iteration: i64,
        score: f64,
        gradient: f64,
    }

    sized gamhal_fit_options<'a> {
        size: i64,
        family: Option<&'a gamhal_family_spec>,
        method: i64,
        gamma: f64,
        scale: f64,
        start: *const f64,
        start_count: i64,
        rho: f64,
        series_starts: *const i64,
        series_count: i64,
        max_iterations: i64,
        progress: Option<ProgressCallback>,
        sum: Option<SumCallback>,
        context: *mut c_void,
        process: i64,
    }

    sized gamhal_fit_summary {
        size: i64,
        scale: f64,
        theta: f64,
        score: f64,
        deviance: f64,
        observations: i64,
        iterations: i64,
        steps: i64,
        warnings: i64,
        dropped: *const i64,
        dropped_count: i64,
        hessian: *const f64,
        hessian_count: i64,
    }

    sized gamhal_fit_warning {
        size: i64,
        kind: i64,
        message: *const c_char,
        columns: *const i64,
        column_count: i64,
    }

    sized gamhal_predict_options<'a> {
        size: i64,
        offset: Option<&'a Input<'a>>,
        response: i64,
        corrected: i64,
        only: Option<&'a gamhal_term_range>,
    }
}
