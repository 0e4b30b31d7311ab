//! The header's meters and GPIO lines, driven through the same crates as the product's.

use gpiocdev::line::Value;
use gpiocdev::{AbiVersion, Chip, Request};
use nix::libc::EREMOTEIO;
use rppal::i2c::{Error, I2c};

use super::{log, on_board};
use crate::support::wait_until;

fn chip_at(bus: u8, address: u16) -> I2c {
    let mut i2c = I2c::with_bus(bus).unwrap();
    i2c.set_slave_address(address).unwrap();
    i2c
}

fn register(i2c: &I2c, index: u8) -> u16 {
    let mut bytes = [0; 2];
    i2c.write_read(&[index], &mut bytes).unwrap();
    u16::from_be_bytes(bytes)
}

/// 5 W at 5 V is 1 A, which drops 10 mV across the shunt.
fn metered(chip: &str) -> String {
    format!("nano-2gb --set power.constant_w=5,2,1 --set i2c.meters={chip},1,0x41,0.01")
}

#[test]
fn an_ina219_gives_current_and_power_once_calibrated() {
    let machine = on_board(&metered("ina219"), || {
        let mut meter = chip_at(1, 0x41);
        let first: Vec<u16> = (0..6).map(|index| register(&meter, index)).collect();
        assert_eq!(first, [0x399F, 1000, 1250 << 3 | 2, 0, 0, 0]);
        // 0.04096 / (1 mA * 0.01 ohm); the lowest bit doesn't exist.
        meter.write(&[5, 0x10, 0x01]).unwrap();
        wait_until("it has converted", || register(&meter, 4) == 1000);
        assert_eq!((register(&meter, 5), register(&meter, 3)), (4096, 250));
        assert_eq!(meter.smbus_read_word(0).unwrap(), 0x9F39);
    });
    if let Some(machine) = machine {
        assert_eq!(log(&machine, "i2c.log"), "1 0x41 0x05 0x1001\n");
    }
}

#[test]
fn an_ina226_names_itself_and_resets() {
    on_board(&metered("ina226"), || {
        let meter = chip_at(1, 0x41);
        let first = [0, 1, 2, 0xFE, 0xFF].map(|index| register(&meter, index));
        assert_eq!(first, [0x4127, 4000, 4000, 0x5449, 0x2260]);
        // 0.00512 / (1 mA * 0.01 ohm).
        meter.smbus_write_word_swapped(5, 512).unwrap();
        wait_until("it has converted", || register(&meter, 4) == 1000);
        assert_eq!(register(&meter, 3), 200);
        meter.block_write(0, &[0x80, 0]).unwrap();
        assert_eq!((register(&meter, 0), register(&meter, 5)), (0x4127, 0));
    });
}

#[test]
fn other_addresses_hold_other_chips_or_nothing() {
    on_board("orin-nano --set i2c.meters=foreign,7,0x48,0", || {
        assert_eq!(register(&chip_at(7, 0x48), 1), 0x8583);
        // rppal forces the address, and so reaches the monitor that the kernel's driver owns.
        assert_eq!(register(&chip_at(1, 0x40), 0xFF), 0x3220);
        let silence = chip_at(7, 0x41).read(&mut [0; 2]);
        assert!(matches!(silence, Err(Error::Io(error)) if error.raw_os_error() == Some(EREMOTEIO)));
        assert!(I2c::with_bus(5).is_err());
    });
}

fn pulse(board: &str, label: &str, line: u32, abi: AbiVersion) {
    let machine = on_board(board, || {
        let path = gpiocdev::chip::chips().unwrap().remove(0);
        let chip =
            Chip::from_path(format!("{}/dev/gpiochip0", std::env::var("JETBENCH_SYSROOT").unwrap())).unwrap();
        assert_eq!((chip.info().unwrap().label.as_str(), chip.detect_abi_version().unwrap()), (label, abi));
        let request =
            |line| Request::builder().on_chip(&path).with_line(line).as_output(Value::Inactive).request();
        let held = request(line).unwrap();
        assert!(request(line).is_err() && request(999).is_err());
        assert!(chip.line_info(line).unwrap().used);
        held.set_value(line, Value::Active).unwrap();
        assert_eq!(held.value(line).unwrap(), Value::Active);
        drop(held);
        assert!(!chip.line_info(line).unwrap().used);
    });
    if let Some(machine) = machine {
        let log = log(&machine, "gpio.log");
        let events: Vec<&str> = log.lines().map(|event| event.split_once(' ').unwrap().1).collect();
        assert_eq!(events, ["0", "1", "released"].map(|level| format!("{label} {line} {level}")));
    }
}

#[test]
fn gpio_on_4_9_has_the_first_abi_only() {
    pulse("nano", "tegra-gpio", 216, AbiVersion::V1);
}

#[test]
fn gpio_on_later_kernels_has_the_second_abi() {
    pulse("orin-nano", "tegra234-gpio", 144, AbiVersion::V2);
}
