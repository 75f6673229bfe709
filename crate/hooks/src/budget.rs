//! Shares one boundary's context budget.

use std::collections::BTreeMap;

/// Takes each run's plugin and size, and gives each run's allowance. Plugins share first, and then each
/// plugin's own runs, so that declaring more hooks earns no more room.
pub fn share(budget: usize, runs: &[(String, usize)]) -> Vec<usize> {
    let mut plugins: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, (plugin, _)) in runs.iter().enumerate() {
        plugins.entry(plugin).or_default().push(index);
    }
    let sizes = |indexes: &[usize]| indexes.iter().map(|index| runs[*index].1).collect::<Vec<_>>();
    let totals: Vec<usize> = plugins.values().map(|indexes| sizes(indexes).iter().sum()).collect();
    let mut allowances = vec![0; runs.len()];
    for (indexes, part) in plugins.values().zip(fill(budget, &totals)) {
        for (index, allowance) in indexes.iter().zip(fill(part, &sizes(indexes))) {
            allowances[*index] = allowance;
        }
    }
    allowances
}

/// Equal parts, where what a small claim leaves goes to the larger ones.
fn fill(mut budget: usize, claims: &[usize]) -> Vec<usize> {
    let mut order: Vec<_> = (0..claims.len()).collect();
    order.sort_by_key(|index| claims[*index]);
    let mut parts = vec![0; claims.len()];
    for (served, index) in order.into_iter().enumerate() {
        parts[index] = claims[index].min(budget / (claims.len() - served));
        budget -= parts[index];
    }
    parts
}

/// At most `allowance` bytes, the mark of a cut included.
pub fn cut(mut content: String, allowance: usize) -> String {
    if content.len() > allowance {
        let marks = [format!("\n[truncated: the full context is {} bytes]", content.len()), "[truncated]".to_owned()];
        let mark = marks.into_iter().find(|mark| mark.len() <= allowance);
        content.truncate(mark.as_ref().map_or(0, |mark| content.floor_char_boundary(allowance - mark.len())));
        content.extend(mark);
    }
    content
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_hooks_earn_a_plugin_no_more_room() {
        let runs =
            [("a", 900), ("b", 900), ("b", 900), ("b", 50), ("c", 100)].map(|(plugin, size)| (plugin.to_owned(), size));
        assert_eq!(share(1_000, &runs), [450, 200, 200, 50, 100]);
    }

    #[test]
    fn a_cut_fits_every_allowance() {
        let content = "é😀".repeat(40);
        for allowance in 0..content.len() {
            let kept = cut(content.clone(), allowance);
            assert!(kept.len() <= allowance && (kept.is_empty() || kept.contains("[truncated")), "{allowance}: {kept}");
        }
        assert_eq!(cut(content.clone(), content.len()), content);
    }
}
