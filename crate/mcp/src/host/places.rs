//! Bounds how many processes run for the local servers that start on demand.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::activity::Activity;

/// How often the first in the queue looks for an instance that has come to rest.
const LOOK_AGAIN: Duration = Duration::from_millis(50);

pub struct Places {
    capacity: usize,
    occupants: Mutex<Vec<Occupant>>,
    queue: tokio::sync::Mutex<()>,
    freed: Notify,
}

struct Occupant {
    activity: Arc<Activity>,
    is_leaving: bool,
}

/// The right to have a process. Drop it once that process has ended.
pub struct Place<'a> {
    places: &'a Places,
    activity: Arc<Activity>,
}

impl Places {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, occupants: Mutex::default(), queue: Default::default(), freed: Notify::new() }
    }

    /// If all are taken, this has a resting instance stop, or else waits until one rests.
    pub async fn take(&self, activity: &Arc<Activity>) -> Place<'_> {
        let _in_order = self.queue.lock().await;
        loop {
            let freed = self.freed.notified();
            {
                let mut occupants = self.occupants.lock();
                if occupants.len() < self.capacity {
                    occupants.push(Occupant { activity: activity.clone(), is_leaving: false });
                    return Place { places: self, activity: activity.clone() };
                }
                ask_for_room(&occupants);
            }
            let _ = tokio::time::timeout(LOOK_AGAIN, freed).await;
        }
    }
}

/// Asks the instance that loses least by stopping: one that no conversation relies on, and that has rested longest.
fn ask_for_room(occupants: &[Occupant]) {
    if occupants.iter().any(|occupant| occupant.is_leaving) {
        return;
    }
    let all = occupants.iter().map(|occupant| &occupant.activity);
    let is_kept = |activity: &Activity| activity.is_kept_running.load(Ordering::Relaxed);
    // One that the user keeps running stops only where waiting could never end.
    let are_all_kept = all.clone().all(|activity| is_kept(activity));
    let resting = all
        .filter(|activity| are_all_kept || !is_kept(activity))
        .filter_map(|activity| Some((activity, (*activity.resting_since.lock())?)));
    if let Some((activity, _)) = resting.min_by_key(|(activity, since)| (activity.is_in_a_conversation(), *since)) {
        activity.make_room.notify_waiters();
    }
}

impl Place<'_> {
    /// Says that its process is ending, so that no second one is stopped for the same newcomer.
    pub fn announce_leaving(&self) {
        for occupant in self.places.occupants.lock().iter_mut() {
            occupant.is_leaving |= Arc::ptr_eq(&occupant.activity, &self.activity);
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.places.occupants.lock().retain(|occupant| !Arc::ptr_eq(&occupant.activity, &self.activity));
        self.places.freed.notify_waiters();
    }
}
