//! Re Distinto, through the public client with its defaults.

use super::load::{Cycle, Load, Locker, Measured, Slot, measure};
use redistinto_client::{Client, Config};
use std::sync::atomic::Ordering::Relaxed;

pub async fn run(config: Config, load: Load) -> Measured {
    measure(load, || async { Client::connect(config.clone()).await.unwrap() }).await
}

impl Locker for Client {
    async fn cycle(&mut self, cycle: Cycle, slot: &Slot) {
        let guard = self.lock(&slot.name).await.unwrap();
        assert!(slot.last_fence.swap(guard.fence(), Relaxed) < guard.fence(), "fences must rise");
        let value = match cycle {
            Cycle::Lock => return,
            Cycle::Update => slot.next_value(),
            Cycle::Increment => slot.incremented(guard.get().await.unwrap().as_deref()),
        };
        guard.write_and_release(value).await.unwrap();
    }

    async fn value(&mut self, slot: &Slot) -> String {
        self.get(&slot.name).await.unwrap().unwrap()
    }
}
