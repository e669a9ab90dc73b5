//! Chooses the few frames between which linear interpolation reproduces the others best.

/// No keyframe is added for a smaller mean error. Tuned by eye.
const MAX_ERROR: f32 = 0.004;
/// The limit on the number of frames that are compared.
const MAX_CANDIDATE_COUNT: usize = 256;

/// Returns ascending frames from 1 to `frame_count`, at most `max_count` of them.
///
/// `sample_frame` returns values of about 0 to 1 that represent a frame. The frame that differs most from its
/// interpolation is added first, as in the algorithm of Douglas and Peucker (1973).
pub(super) fn select_keyframes(
    frame_count: usize,
    max_count: usize,
    sample_frame: impl Fn(usize) -> Vec<f32>,
) -> Vec<usize> {
    let candidate_count = frame_count.min(MAX_CANDIDATE_COUNT);
    let frames: Vec<usize> =
        (0..candidate_count).map(|index| 1 + index * (frame_count - 1) / (candidate_count - 1).max(1)).collect();
    let samples: Vec<Vec<f32>> = frames.iter().copied().map(sample_frame).collect();
    let compute_error = |[start, end]: [usize; 2], index: usize| {
        let t = (frames[index] - frames[start]) as f32 / (frames[end] - frames[start]) as f32;
        let values = samples[start].iter().zip(&samples[end]).zip(&samples[index]);
        values.map(|((start, end), value)| (start + t * (end - start) - value).abs()).sum::<f32>()
            / samples[index].len().max(1) as f32
    };
    let mut selected = vec![0, candidate_count - 1];
    selected.dedup();
    while selected.len() < max_count {
        let errors = selected
            .array_windows()
            .flat_map(|&[start, end]| (start + 1..end).map(move |index| (index, compute_error([start, end], index))));
        let Some((index, _)) = errors.filter(|&(_, error)| error > MAX_ERROR).max_by(|a, b| a.1.total_cmp(&b.1)) else {
            break;
        };
        selected.insert(selected.partition_point(|&other| other < index), index);
    }
    selected.into_iter().map(|index| frames[index]).collect()
}

/// Adds frames to the ascending `frames`, up to `max_count`, so that the longest interval is as short as it can be.
pub(super) fn fill_keyframes(frames: &mut Vec<usize>, max_count: usize) {
    // The start, the length and the number of parts of each interval.
    let mut intervals: Vec<[usize; 3]> = frames.array_windows().map(|&[start, end]| [start, end - start, 1]).collect();
    for _ in frames.len()..max_count {
        let divisible_intervals = intervals.iter_mut().filter(|[_, length, count]| count < length);
        let Some([_, _, count]) = divisible_intervals.max_by_key(|[_, length, count]| length.div_ceil(*count)) else {
            break;
        };
        *count += 1;
    }
    for [start, length, count] in intervals {
        frames.extend((1..count).map(|part| start + length * part / count));
    }
    frames.sort_unstable();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filling_divides_the_longest_intervals_evenly_and_repeats_no_frame() {
        for (mut frames, max_count, expected) in
            [(vec![1, 3, 12], 5, vec![1, 3, 6, 9, 12]), (vec![1, 3], 9, vec![1, 2, 3])]
        {
            fill_keyframes(&mut frames, max_count);
            assert_eq!(frames, expected);
        }
    }

    #[test]
    fn keyframes_lie_on_the_corners_of_a_piecewise_linear_run() {
        let sample_frame =
            |frame: usize| vec![(frame as f32 / 10.0).min(1.0), 1.0 - (frame as f32 - 70.0).max(0.0) / 100.0];
        assert_eq!(select_keyframes(100, 8, sample_frame), [1, 10, 70, 100]);
        assert_eq!(select_keyframes(100, 3, sample_frame), [1, 10, 100]);
        assert_eq!(select_keyframes(1, 8, sample_frame), [1]);
    }
}
