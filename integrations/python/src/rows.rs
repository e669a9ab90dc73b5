//! Copies of numpy arrays.

use pyo3::buffer::{Element, PyBuffer};
use pyo3::prelude::*;

/// A copy of an array, as rows of `N` values.
pub struct Rows<T, const N: usize>(pub Vec<[T; N]>);

impl<'py, T: Element, const N: usize> FromPyObject<'_, 'py> for Rows<T, N> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(PyBuffer::<T>::get(&array)?.to_vec(array.py())?.as_chunks().0.to_vec()))
    }
}
