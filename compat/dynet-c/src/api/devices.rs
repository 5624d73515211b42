use super::prelude::*;

/// Stands for every device, since one does all the work.
static DEVICE: Mutex<BorrowedHandle<Device>> = Mutex::new(BorrowedHandle::NONE);

functions! {
    /// The device with this name, or the default for NULL or "". It is borrowed for the life of the process.
    fn dynetGetGlobalDevice(name: Name) -> newobj: LentMut<Device> =
        compat::runtime::check_device(name).and_then(|()| DEVICE.lock().lend(Device))?;

    /// The number of devices: the CPU, and a GPU if one was chosen.
    fn dynetGetNumDevices() -> retval: u32 = compat::runtime::device_names()?.len() as u32;
}
