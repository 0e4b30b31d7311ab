//! Arrays that a kernel can use. They have no `Deref`: the CPU gets at one only while the GPU is idle.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::null_mut;

use anyhow::{Context, Result};
use bytemuck::Pod;
use cust::sys::{self, CUmemAttach_flags};
use serde::Serialize;

use super::error::Checked;
use super::{Gpu, Stream};

/// Device memory is read and written in pieces, so that the host needs no copy of a whole array.
const STAGING_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    Device,
    Pinned,
    Managed,
}

/// A pointer for a kernel's arguments. Only a kernel can follow it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Address<T>(u64, PhantomData<T>);

impl<T> Address<T> {
    pub const NULL: Self = Self(0, PhantomData);

    pub fn bits(self) -> u64 {
        self.0
    }

    fn part(self, len: u64, first: u64, count: u64) -> Self {
        assert!(
            first.saturating_add(count) <= len,
            "{count} elements from {first} overrun a buffer of {len}"
        );
        Self(self.0 + first * size_of::<T>() as u64, PhantomData)
    }
}

/// A buffer of any type, seen as 32-bit words.
pub struct Words<'a> {
    address: Address<u32>,
    len: u64,
    buffer: PhantomData<&'a ()>,
}

impl Words<'_> {
    pub fn len(&self) -> u64 {
        self.len
    }

    /// See [`Buffer::span`].
    pub fn span(&self, first: u64, count: u64) -> Address<u32> {
        self.address.part(self.len, first, count)
    }
}

pub struct Buffer<T> {
    gpu: &'static Gpu,
    placement: Placement,
    address: u64,
    /// Where the CPU finds pinned and managed memory.
    host_address: usize,
    len: usize,
    staging: Vec<T>,
}

impl<T: Pod> Buffer<T> {
    /// Its contents are whatever the memory held.
    pub fn new(gpu: &'static Gpu, placement: Placement, len: u64) -> Result<Self> {
        Self::attached(gpu, placement, len, CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL)
    }

    pub(super) fn attached(
        gpu: &'static Gpu,
        placement: Placement,
        len: u64,
        attach: CUmemAttach_flags,
    ) -> Result<Self> {
        let len = usize::try_from(len)?;
        let bytes = len.max(1).checked_mul(size_of::<T>()).context("the array is too large")?;
        let (mut address, mut pinned) = (0, null_mut());
        // SAFETY: each call gets a place for the one address that it returns.
        let allocated = unsafe {
            match placement {
                Placement::Device => sys::cuMemAlloc_v2(&mut address, bytes).checked(),
                Placement::Managed => sys::cuMemAllocManaged(&mut address, bytes, attach as u32).checked(),
                Placement::Pinned => sys::cuMemHostAlloc(&mut pinned, bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)
                    .checked()
                    .and_then(|()| sys::cuMemHostGetDevicePointer_v2(&mut address, pinned, 0).checked()),
            }
        };
        allocated.with_context(|| format!("cannot allocate {bytes} bytes"))?;
        let host_address = if placement == Placement::Pinned { pinned as usize } else { address as usize };
        Ok(Self { gpu, placement, address, host_address, len, staging: Vec::new() })
    }

    pub fn address(&self) -> Address<T> {
        Address(self.address, PhantomData)
    }

    /// The address of `count` elements from `first` on. It panics unless the buffer has them all.
    pub fn span(&self, first: u64, count: u64) -> Address<T> {
        self.address().part(self.len(), first, count)
    }

    pub fn words(&self) -> Words<'_> {
        Words {
            address: Address(self.address, PhantomData),
            len: self.bytes() as u64 / 4,
            buffer: PhantomData,
        }
    }

    pub fn len(&self) -> u64 {
        self.len as u64
    }

    pub(super) fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    /// Pinned or managed memory, as the CPU sees it.
    pub(super) fn on_host(&self) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(self.host_address as *mut T, self.len)
    }

    /// Queues a write of `byte` to every byte.
    pub fn set_bytes(&self, stream: &Stream, byte: u8) -> Result<()> {
        self.set_range(stream, 0..self.len(), byte)
    }

    /// The same for some of the elements.
    pub fn set_range(&self, stream: &Stream, Range { start, end }: Range<u64>, byte: u8) -> Result<()> {
        let (to, bytes) = (self.span(start, end - start).0, (end - start) as usize * size_of::<T>());
        // SAFETY: `span` has checked the range, and any bytes are a valid `Pod`.
        Ok(unsafe { sys::cuMemsetD8Async(to, byte, bytes, stream.raw()) }.checked()?)
    }

    /// Queues a copy of a whole buffer to the elements from `first` on.
    pub fn copy_from(&self, stream: &Stream, first: u64, from: &Self) -> Result<()> {
        let to = self.span(first, from.len()).0;
        // SAFETY: `span` has checked the range, and a buffer is freed only after the work that uses it.
        Ok(unsafe { sys::cuMemcpyDtoDAsync_v2(to, from.address, from.bytes(), stream.raw()) }.checked()?)
    }

    /// Calls `fill` with each piece of the array and the index of its first element. It must set them all.
    pub fn write(&mut self, mut fill: impl FnMut(u64, &mut [T])) -> Result<()> {
        self.each_piece(|first, piece, on_device| {
            fill(first, piece);
            let Some(to) = on_device else { return Ok(()) };
            // SAFETY: the allocation has room for the piece at `to`.
            Ok(unsafe { sys::cuMemcpyHtoD_v2(to, piece.as_ptr().cast(), size_of_val(piece)) }.checked()?)
        })
    }

    /// Calls `visit` with each piece of the array and the index of its first element.
    pub fn read(&mut self, mut visit: impl FnMut(u64, &[T])) -> Result<()> {
        self.each_piece(|first, piece, on_device| {
            if let Some(from) = on_device {
                // SAFETY: the allocation holds a piece's worth at `from`, and any bytes are a valid `Pod`.
                unsafe { sys::cuMemcpyDtoH_v2(piece.as_mut_ptr().cast(), from, size_of_val(piece)) }
                    .checked()?;
            }
            visit(first, piece);
            Ok(())
        })
    }

    pub fn get(&self, index: u64) -> Result<T> {
        let (mut element, from) = (T::zeroed(), self.span(index, 1).0);
        let to = (&raw mut element).cast();
        // SAFETY: `span` has checked the element's place, and any bytes are a valid `Pod`.
        self.gpu.while_idle(|| Ok(unsafe { sys::cuMemcpyDtoH_v2(to, from, size_of::<T>()) }.checked()?))?;
        Ok(element)
    }

    pub fn read_all(&mut self) -> Result<Vec<T>> {
        let mut elements = Vec::with_capacity(self.len);
        self.read(|_, piece| elements.extend_from_slice(piece))?;
        Ok(elements)
    }

    /// For device memory, `act` gets a staging area and the device address to copy it to or from.
    fn each_piece(&mut self, mut act: impl FnMut(u64, &mut [T], Option<u64>) -> Result<()>) -> Result<()> {
        self.gpu.while_idle(|| {
            if self.placement != Placement::Device {
                // SAFETY: the GPU is idle, `&mut self` keeps other users out, and any bytes are a valid `Pod`.
                return act(0, unsafe { &mut *self.on_host() }, None);
            }
            let step = STAGING_BYTES / size_of::<T>();
            self.staging.resize(step.min(self.len), T::zeroed());
            (0..self.len).step_by(step).try_for_each(|first| {
                let on_device = self.span(first as u64, 1).0;
                act(first as u64, &mut self.staging[..step.min(self.len - first)], Some(on_device))
            })
        })
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and the driver waits for the work that still uses it.
        unsafe {
            match self.placement {
                Placement::Pinned => sys::cuMemFreeHost(self.host_address as *mut c_void),
                Placement::Device | Placement::Managed => sys::cuMemFree_v2(self.address),
            }
        };
    }
}
