use super::prelude::*;

static CPU: Mutex<Loan<Device>> = Mutex::new(Loan::NONE);

functions! {
    /// The device with this name, or the default for NULL or "". It is borrowed for the life of the process.
    fn dynetGetGlobalDevice(name: Name) -> newobj: LentMut<Device> =
        compat::runtime::check_device(name).and_then(|()| CPU.lock().lend(Device))?;

    /// The number of devices.
    fn dynetGetNumDevices() -> retval: u32 = 1;
}
